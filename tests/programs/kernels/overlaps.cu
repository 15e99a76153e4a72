/* Kernels beside other streams and beside the host, where only their real accesses tell. */
#include "../runtime.h"
#include <unistd.h>

static __global__ void raise_part(int *values, int first, int stride) {
    int i = first + stride * (blockIdx.x * blockDim.x + threadIdx.x);
    values[i] += 1; /* at: kernels_in_two_streams, at: fill_beside_a_kernel, at: race_late */
}

SCENARIO(kernels_in_two_streams) {
    Array<int> values(1024);
    Stream even, odd;
    raise_part<<<4, 128, 0, even>>>(values, 0, 2);
    raise_part<<<4, 128, 0, odd>>>(values, !bug, 2);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(fill_beside_a_kernel) {
    Array<int> values(1024);
    Stream compute, other;
    raise_part<<<4, 64, 0, compute>>>(values, 3, 4);
    MUST(cudaMemset2DAsync(values, 16, 0, 12 + bug, 256, other));
    MUST(cudaDeviceSynchronize());
}

SCENARIO(race_late) {
    Array<int> values(256);
    Stream first, second;
    for (int step = 0; step < 300; step++) {
        raise_part<<<1, 32, 0, first>>>(values, 0, 1);
        raise_part<<<1, 32, 0, second>>>(values, bug && step >= 20 ? 31 : 32, 1);
        MUST(cudaDeviceSynchronize());
    }
}

static __global__ void gather(int *out, const int *values, const int *indices, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        if (indices[i] >= 0)
            out[i] = values[indices[i]]; /* at: index_list_reaches_the_halo */
}

SCENARIO(index_list_reaches_the_halo) {
    std::vector<int> list(100, 5);
    list[3] = bug ? 40 : -1;
    Array<int> values(64), out(100), indices(list);
    Pinned halo;
    Stream compute, transfer;
    MUST(cudaMemcpyAsync(values + 32, halo, 32 * sizeof(int), TO_DEVICE, transfer));
    gather<<<1, 32, 0, compute>>>(out, values, indices, 100);
    MUST(cudaDeviceSynchronize());
}

__device__ int total;

static __global__ void add_to_total(bool is_atomic) {
    if (is_atomic)
        atomicAdd(&total, 1);
    else
        (&total)[threadIdx.x] += 1; /* at: streams_add_to_a_variable */
}

SCENARIO(streams_add_to_a_variable) {
    Stream first, second;
    add_to_total<<<1, 1, 0, first>>>(!bug);
    add_to_total<<<1, 1, 0, second>>>(!bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void produce(int *data, volatile int *flag) {
    *data = 7;
    __threadfence();
    *flag = 1;
}

static __global__ void consume(int *data, volatile int *flag) {
    while (!*flag)
        continue;
    ++*data;
}

SCENARIO(kernels_signal_each_other) {
    Array<int> data(1), flag(1);
    Stream first, second;
    produce<<<1, 1, 0, first>>>(data, flag);
    consume<<<1, 1, 0, second>>>(data, flag);
    MUST(cudaDeviceSynchronize());
    REQUIRE(data.get(0) == 8);
}

static __global__ void poll_atomically(int *flag) {
    while (!atomicAdd(flag, 0))
        continue;
}

SCENARIO(kernel_polls_atomically_what_a_fill_sets) {
    Array<int> flag(1);
    Stream compute, transfer;
    poll_atomically<<<1, 1, 0, compute>>>(flag);
    MUST(cudaMemsetAsync(flag, 1, sizeof(int), transfer));
    MUST(cudaDeviceSynchronize());
}

static __global__ void raise_to(int *greatest, int value) {
    for (int old = *greatest, assumed; old < value;)
        if ((old = atomicCAS(greatest, assumed = old, value)) == assumed)
            break;
}

static __global__ void copy_one(int *to, const int *from) {
    *to = *from; /* at: result_is_read_beside_a_swap */
}

SCENARIO(result_is_read_beside_a_swap) {
    Array<int> greatest(1), result(1);
    Stream first, second;
    /* The first stream has the greater value, so it swaps whichever kernel runs first. */
    raise_to<<<1, 1, 0, first>>>(greatest, 7);
    raise_to<<<1, 1, 0, second>>>(greatest, 5);
    REQUIRE(bug || !cudaStreamSynchronize(first));
    copy_one<<<1, 1, 0, second>>>(result, greatest);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(kernel_polls_a_flag_that_a_copy_sets) {
    Array<int> data(1), flag(1);
    Stream compute, transfer;
    Pinned one;
    one[0] = 1;
    consume<<<1, 1, 0, compute>>>(data, flag);
    MUST(cudaMemcpyAsync(data, one, 1, TO_DEVICE, transfer));
    MUST(cudaMemcpyAsync(flag, one, 1, TO_DEVICE, transfer));
    MUST(cudaDeviceSynchronize());
    REQUIRE(data.get(0) == 2);
}

SCENARIO(address_is_reused_in_another_stream) {
    Stream streams[2];
    for (int i = 0; i < 40; i++) {
        int *scratch;
        MUST(cudaMallocAsync(&scratch, 128, streams[i % 2]));
        MUST(cudaMemsetAsync(scratch, 0, 128, streams[i % 2]));
        raise_part<<<1, 32, 0, streams[i % 2]>>>(scratch, 0, 1);
        MUST(cudaFreeAsync(scratch, streams[i % 2]));
    }
    MUST(cudaDeviceSynchronize());
}

static void read_result(int *shared, bool waits) {
    memset(shared, 0, 32 * sizeof *shared);
    raise_part<<<1, 32>>>(shared, 0, 1);
    REQUIRE(!waits || !cudaDeviceSynchronize());
    REQUIRE(shared[31] == 1);
    MUST(cudaDeviceSynchronize());
}

static __global__ void count_slowly(int *values) {
    for (int i = 0; i < 20000; i++)
        ((volatile int *)values)[threadIdx.x]++;
}

/* The copies wait behind the kernel. They have long ended when the host reads, but nothing has told
 * the host so. */
static void read_long_after_the_download(bool waits, bool uploads_again) {
    const size_t count = 4096, bytes = count * sizeof(int);
    Array<int> values(count), copy(count);
    Stream stream;
    int *results;
    MUST(cudaMallocHost(&results, bytes));
    count_slowly<<<1, 32, 0, stream>>>(values);
    MUST(cudaMemcpyAsync(results, values, bytes, TO_HOST, stream));
    if (uploads_again)
        MUST(cudaMemcpyAsync(copy, results, bytes, TO_DEVICE, stream));
    usleep(200000);
    if (waits)
        MUST(cudaStreamSynchronize(stream));
    int seen = ((volatile int *)results)[5];
    MUST(cudaDeviceSynchronize());
    REQUIRE(!waits || seen == 20000);
    REQUIRE(results[5] == 20000 && copy.get(5) == (uploads_again ? 20000 : 0));
    MUST(cudaFreeHost(results));
}

SCENARIO(host_reads_a_finished_download) {
    read_long_after_the_download(!bug, false);
}

SCENARIO(host_reads_a_download_that_was_uploaded_again) {
    read_long_after_the_download(!bug, true);
}

SCENARIO(host_reads_pinned_results) {
    Pinned block(32 * sizeof(int));
    read_result((int *)block.at, !bug);
}

SCENARIO(host_reads_managed_results) {
    int *block;
    MUST(cudaMallocManaged(&block, 32 * sizeof *block));
    read_result(block, !bug);
    MUST(cudaFree(block));
}

/* The host may use the other members at any time. */
SCENARIO(host_reads_one_member_of_each) {
    const int count = 4096;
    int *pairs, sum = 0;
    MUST(cudaMallocManaged(&pairs, 2 * count * sizeof *pairs));
    memset(pairs, 0, 2 * count * sizeof *pairs);
    raise_part<<<count / 64, 64>>>(pairs, 1, 2);
    sum += pairs[0];
    for (int i = count / 2; i < count; i++)
        sum += pairs[2 * i + bug];
    MUST(cudaDeviceSynchronize());
    REQUIRE(bug || !sum);
    MUST(cudaFree(pairs));
}

static __global__ void count_up(int *counter, bool with_host) {
    if (with_host)
        atomicAdd_system(counter, 1);
    else
        atomicAdd(counter, 1);
}

SCENARIO(host_and_kernel_share_a_counter) {
    int *counter;
    MUST(cudaMallocManaged(&counter, sizeof *counter));
    *counter = 0;
    count_up<<<4, 64>>>(counter, !bug);
    __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
    MUST(cudaDeviceSynchronize());
    REQUIRE(*counter == 257);
    MUST(cudaFree(counter));
}

__constant__ int step_size;

static __global__ void take_step(int *out) {
    *out = step_size;
    __threadfence_system();
}

SCENARIO(constant_is_set_under_a_kernel) {
    Array<int> out(1);
    Stream stream;
    take_step<<<1, 1, 0, stream>>>(out);
    REQUIRE(bug || !cudaStreamSynchronize(stream));
    MUST(cudaMemcpyToSymbol(step_size, &SIZE, sizeof(int)));
    MUST(cudaDeviceSynchronize());
}
