/* Kernels that cannot end until the host has gone on, and kernels that only take long. */
#include "../runtime.h"
#include <cuwarden/cuwarden.h>
#include <unistd.h>

static __global__ void print_lines(int count) {
    for (int i = 0; i < count; i++)
        printf("%1000d\n", i);
}

/* The argument "bug" prints more than the simulator holds before it tries to write. */
SCENARIO(kernel_prints_while_stdout_is_locked) {
    flockfile(stdout);
    print_lines<<<1, 1>>>(bug ? 3000 : 3);
    MUST(cudaDeviceSynchronize());
    printf("end\n");
    funlockfile(stdout);
}

enum Pause { FENCE, BARRIER, CLOCK, SLEEP, PAUSES };

/* The loads are plain, and the count changes at each turn. One kernel has all the kinds of pause,
 * because the first wait for each kernel takes seconds. */
static __global__ void poll_plainly(int *flag, long long *turns, int pause) {
    while (!*flag) {
        turns[blockIdx.x * blockDim.x + threadIdx.x] += pause == CLOCK ? clock64() : 1;
        if (pause == FENCE)
            __threadfence_system();
        else if (pause == BARRIER)
            __syncwarp();
        else if (pause == SLEEP)
            __nanosleep(100);
        asm volatile("" ::: "memory");
    }
}

SCENARIO(kernel_polls_the_host_with_plain_loads) {
    Array<long long> turns(4);
    Pinned pinned;
    int *managed;
    MUST(cudaMallocManaged(&managed, sizeof *managed));
    for (int *flag : {(int *)pinned.at, managed})
        for (int pause = 0; pause < PAUSES; pause++) {
            *flag = 0;
            poll_plainly<<<2, 2>>>(flag, turns, pause);
            *(volatile int *)flag = 1;
            MUST(cudaDeviceSynchronize());
        }
    MUST(cudaFree(managed));
}

static __global__ void poll_then_count(int *flag, int *count, bool is_atomic) {
    while (!(is_atomic ? atomicAdd(flag, 0) : *(volatile int *)flag) && ++*count)
        __syncthreads();
}

static __global__ void raise_flag(int *flag) {
    atomicExch(flag, 1);
}

/* In a program with a pair, every launch is waited for. */
SCENARIO(kernel_polls_for_later_work) {
    Array<int> flag(1), count(1), paired(1000);
    std::vector<int> host(1000);
    Stream waiting, later;
    REQUIRE(!cuw_pair(host.data(), paired.at, 4000));
    for (bool by_kernel : {false, true}) {
        MUST(cudaMemset(flag, 0, sizeof(int)));
        MUST(cudaDeviceSynchronize());
        poll_then_count<<<1, 1, 0, waiting>>>(flag, count, by_kernel);
        if (by_kernel)
            raise_flag<<<1, 1, 0, later>>>(flag);
        else
            MUST(cudaMemsetAsync(flag, 1, 1, later));
        MUST(cudaDeviceSynchronize());
    }
}

/* With no flag it does not wait, but walks through the values. */
static __global__ void poll_or_walk(int *flag, int *values, int count) {
    while (flag && !*flag)
        __threadfence_system();
    for (int i = blockIdx.x; i < count; i += gridDim.x)
        values[i] = i;
}

/* After its first launch the kernel is given little time, which only its progress can extend. */
SCENARIO(host_reads_what_a_slow_kernel_writes) {
    const int count = 1 << 22;
    Pinned flag, values(count * sizeof(int));
    poll_or_walk<<<1, 1>>>((int *)flag.at, NULL, 0);
    *(volatile char *)flag.at = 1;
    MUST(cudaDeviceSynchronize());
    poll_or_walk<<<1, 1>>>(NULL, (int *)values.at, count);
    REQUIRE(bug || !cudaDeviceSynchronize());
    REQUIRE(((volatile int *)values.at)[count - 1] == count - 1);
}
