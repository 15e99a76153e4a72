/* Kernels of many blocks, whose faults a replay of a few must find, and correct kernels that a
 * replay could disturb or misjudge. */
#include "runtime.h"
#include <atomic>

const int BLOCKS = 300, THREADS = 64, COUNT = BLOCKS * THREADS;

static __device__ int index_in_grid() {
    return (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
}

static __global__ void reverse_tile(int *data, bool has_barrier) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = data[index_in_grid()];
    if (has_barrier)
        __syncthreads();
    data[index_in_grid()] = tile[THREADS - 1 - threadIdx.x]; /* at: lacks_a_barrier */
}

SCENARIO(lacks_a_barrier) {
    Array<int> data((size_t)COUNT);
    reverse_tile<<<BLOCKS, THREADS>>>(data, !bug);
    MUST(cudaDeviceSynchronize());
}

/* Only blocks that are neighbours in y share a cell. */
static __global__ void mark_rows(int *cells, int rows_to_a_cell) {
    int *cell = &cells[blockIdx.y / rows_to_a_cell * gridDim.x + blockIdx.x];
    if (!threadIdx.x)
        *cell = blockIdx.y; /* at: rows_share_a_cell */
}

SCENARIO(rows_share_a_cell) {
    Array<int> cells((size_t)BLOCKS);
    mark_rows<<<dim3(BLOCKS / 10, 10), THREADS>>>(cells, 1 + bug);
    MUST(cudaDeviceSynchronize());
}

__constant__ int distance;

static __global__ void look_ahead(int *to, const int *from) {
    to[index_in_grid()] =
        from[index_in_grid() + distance]; /* at: last_block_overruns overruns_in_step_256 */
}

SCENARIO(last_block_overruns) {
    Array<int> from((size_t)COUNT), to((size_t)COUNT);
    int value = bug;
    MUST(cudaMemcpyToSymbol(distance, &value, sizeof value));
    look_ahead<<<BLOCKS, THREADS>>>(to, from);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(overruns_in_step_256) {
    Array<int> from((size_t)THREADS), to((size_t)THREADS);
    for (int step = 1; step <= 260; step++) {
        int value = bug && step > 250;
        MUST(cudaMemcpyToSymbol(distance, &value, sizeof value));
        look_ahead<<<1, THREADS>>>(to, from);
    }
    MUST(cudaDeviceSynchronize());
}

static __global__ void count_odd(int *count, const int *flags) {
    if (flags[index_in_grid()] % 2) /* at: branches_on_fresh_memory */
        atomicAdd(count, 1);
}

SCENARIO(branches_on_fresh_memory) {
    Array<int> count = {0};
    int *flags;
    MUST(cudaMalloc(&flags, COUNT * sizeof *flags));
    if (!bug)
        MUST(cudaMemset(flags, 0, COUNT * sizeof *flags));
    count_odd<<<BLOCKS, THREADS>>>(count, flags);
    MUST(cudaFree(flags));
}

static __global__ void make_flags(int *flags, int special) {
    flags[index_in_grid()] = index_in_grid() == 5 ? special : 0;
}

SCENARIO(one_word_equals_the_fill) {
    Array<int> count = {0};
    int *flags;
    MUST(cudaMalloc(&flags, COUNT * sizeof *flags));
    make_flags<<<BLOCKS, THREADS>>>(flags, 0x7ffbad11);
    count_odd<<<BLOCKS, THREADS>>>(count, flags);
    REQUIRE(count.get(0) == 1);
    MUST(cudaFree(flags));
}

__device__ int visits;

static __global__ void visit(int *data, int *on_host) {
    data[index_in_grid()]++;
    atomicAdd(&visits, 1);
    if (!index_in_grid())
        printf("visit %d\n", ++*on_host);
}

SCENARIO(effects_happen_once) {
    Array<int> data((size_t)COUNT);
    Pinned on_host;
    int total;
    visit<<<BLOCKS, THREADS>>>(data, (int *)on_host.at);
    MUST(cudaMemcpyFromSymbol(&total, visits, sizeof total));
    REQUIRE(total == COUNT && data.get(0) == 1 && data.get(COUNT - 1) == 1 &&
            *(int *)on_host.at == 1);
}

/* Each block waits for the one before it, so the last ones cannot end by themselves. */
static __global__ void pass_along(int *turn) {
    while (atomicAdd(turn, 0) != blockIdx.x)
        continue;
    atomicAdd(turn, 1);
}

SCENARIO(blocks_wait_for_each_other) {
    Array<int> turn = {0};
    pass_along<<<20, 1>>>(turn);
    REQUIRE(turn.get(0) == 20);
}

/* The first warp would use up any budget that the block's warps share. */
static __global__ void one_warp_is_slow(int *data, int overrun) {
    for (int i = 0; threadIdx.x < 32 && i < 100000; i++)
        data[threadIdx.x] = data[threadIdx.x] * 3 + i;
    if (threadIdx.x == THREADS - 1)
        data[THREADS - 2] = data[threadIdx.x + overrun]; /* at: fault_lies_behind_a_slow_warp */
}

SCENARIO(fault_lies_behind_a_slow_warp) {
    Array<int> data((size_t)THREADS);
    one_warp_is_slow<<<1, THREADS>>>(data, bug);
    MUST(cudaDeviceSynchronize());
}

static void wait_for_gate(void *is_open) {
    while (!*(std::atomic<bool> *)is_open)
        continue;
}

SCENARIO(stream_waits_for_the_host) {
    Array<int> data((size_t)COUNT);
    Stream stream;
    std::atomic<bool> is_open(false);
    reverse_tile<<<1, THREADS, 0, stream>>>(data, true); /* This loads the module. */
    MUST(cudaLaunchHostFunc(stream, wait_for_gate, &is_open));
    make_flags<<<BLOCKS, THREADS, 0, stream>>>(data, 1);
    is_open = true;
    MUST(cudaStreamSynchronize(stream));
}

static __global__ void use_the_heap(int *result) {
    int *block = (int *)malloc(sizeof *block);
    *block = 7;
    *result = *(volatile int *)block;
    free(block);
}

SCENARIO(kernel_uses_the_heap) {
    Array<int> result = {0};
    use_the_heap<<<1, 1>>>(result);
    REQUIRE(result.get(0) == 7);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
