/* Kernels of many blocks, whose faults a replay of a few must find, and correct kernels that a
 * replay could disturb or misjudge. */
#include "../runtime.h"
#include <atomic>
#include <cooperative_groups.h>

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

/* A row is nearly as long as a replay's page, so a walk down a column makes it read ahead. */
const int PITCH = 8000;

static __global__ void number_rows(int *matrix, int first) {
    matrix[threadIdx.x * PITCH] = first + threadIdx.x;
}

static __global__ void gather_by_column(const int *matrix, const int *table, int *out) {
    out[threadIdx.x] = table[matrix[threadIdx.x * PITCH]]; /* at: column_holds_a_bad_index */
}

SCENARIO(column_holds_a_bad_index) {
    Array<int> matrix((size_t)THREADS * PITCH), table((size_t)THREADS), out((size_t)THREADS);
    number_rows<<<1, THREADS>>>(matrix, bug);
    gather_by_column<<<1, THREADS>>>(matrix, table, out);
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

struct Particle {
    unsigned char kind;
    float position;
};

static __global__ void make_particles(Particle *particles) {
    particles[index_in_grid()].kind = index_in_grid() % 20;
    particles[index_in_grid()].position = 1;
}

static __global__ void count_kind(int *count, const Particle *particles) {
    if (particles[index_in_grid()].kind == 3)
        atomicAdd(count, 1);
}

/* The kind 17, with the padding behind it, has the same bytes as the fill. */
SCENARIO(byte_member_equals_the_fill) {
    Array<int> count = {0};
    Particle *particles;
    MUST(cudaMalloc(&particles, COUNT * sizeof *particles));
    make_particles<<<BLOCKS, THREADS>>>(particles);
    count_kind<<<BLOCKS, THREADS>>>(count, particles);
    MUST(cudaFree(particles));
}

static __global__ void accumulate(float *sums) {
    sums[index_in_grid()] += 1; /* at: sum_starts_from_fresh_memory */
}

static __global__ void halve(float *to, const float *from) {
    to[index_in_grid()] = from[index_in_grid()] / 2;
}

SCENARIO(sum_starts_from_fresh_memory) {
    std::vector<float> on_host(COUNT);
    float *sums, *halves;
    MUST(cudaMalloc(&sums, COUNT * sizeof *sums));
    MUST(cudaMalloc(&halves, COUNT * sizeof *halves));
    if (!bug)
        MUST(cudaMemset(sums, 0, COUNT * sizeof *sums));
    accumulate<<<BLOCKS, THREADS>>>(sums);
    halve<<<BLOCKS, THREADS>>>(halves, sums);
    MUST(cudaMemcpy(on_host.data(), halves, COUNT * sizeof *halves, TO_HOST));
    MUST(cudaFree(sums));
    MUST(cudaFree(halves));
}

SCENARIO(undefined_result_is_overwritten) {
    std::vector<float> on_host(COUNT);
    Array<float> ones((size_t)COUNT, 1);
    float *sums;
    MUST(cudaMalloc(&sums, COUNT * sizeof *sums));
    accumulate<<<BLOCKS, THREADS>>>(sums);
    halve<<<BLOCKS, THREADS>>>(sums, ones);
    MUST(cudaMemcpy(on_host.data(), sums, COUNT * sizeof *sums, TO_HOST));
    MUST(cudaFree(sums));
}

static __global__ void set_to_the_greatest(int *values) {
    values[index_in_grid()] = INT_MAX;
}

/* INT_MAX has the bits of the NaN that the first kernel stores. */
SCENARIO(undefined_result_becomes_a_sentinel) {
    std::vector<int> on_host(COUNT);
    int *values;
    MUST(cudaMalloc(&values, COUNT * sizeof *values));
    accumulate<<<BLOCKS, THREADS>>>((float *)values);
    set_to_the_greatest<<<BLOCKS, THREADS>>>(values);
    MUST(cudaMemcpy(on_host.data(), values, COUNT * sizeof *values, TO_HOST));
    MUST(cudaFree(values));
}

static __global__ void update_interior(int *cells, int distance) {
    bool is_interior = blockIdx.x % (gridDim.x - 1) && blockIdx.y % (gridDim.y - 1);
    if (is_interior && cells[threadIdx.x + distance]) /* at: only_the_interior_overruns */
        cells[threadIdx.x] = 0;
}

SCENARIO(only_the_interior_overruns) {
    Array<int> cells((size_t)THREADS);
    update_interior<<<dim3(8, 8), THREADS>>>(cells, bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void make_indices_slowly(int *indices, const volatile int *zero) {
    int index = threadIdx.x;
    for (int i = 0; i < 20000; i++)
        index += *zero;
    indices[threadIdx.x] = index;
}

static __global__ void gather(int *to, const int *from, const int *indices) {
    to[threadIdx.x] = from[indices[threadIdx.x]];
}

SCENARIO(blocking_stream_follows_the_default_one) {
    Array<int> indices((size_t)THREADS, 1 << 20), from((size_t)THREADS), to((size_t)THREADS);
    Stream blocking(cudaStreamDefault);
    make_indices_slowly<<<1, THREADS>>>(indices, from);
    gather<<<1, THREADS, 0, blocking>>>(to, from, indices);
    MUST(cudaDeviceSynchronize());
}

static __global__ void use_the_grid_if_allowed(int *data) {
    if (cooperative_groups::this_grid().is_valid())
        data[THREADS + threadIdx.x] = 1; /* at: only_a_cooperative_launch_has_a_grid */
}

SCENARIO(only_a_cooperative_launch_has_a_grid) {
    Array<int> data((size_t)THREADS), roomy((size_t)2 * THREADS);
    void *arguments[] = {bug ? &data.at : &roomy.at};
    use_the_grid_if_allowed<<<1, THREADS>>>(data);
    MUST(cudaLaunchCooperativeKernel((void *)use_the_grid_if_allowed, 1, THREADS, arguments));
    MUST(cudaDeviceSynchronize());
}

static __global__ void read_past(int *to, const int *from, int distance) {
    /* at: only_the_larger_block_overruns launch_is_refused_at_first */
    /* at: follows_a_kernel_with_pinned_memory */
    to[threadIdx.x] = from[threadIdx.x + distance];
}

SCENARIO(launch_is_refused_at_first) {
    Array<int> from((size_t)THREADS), to((size_t)THREADS);
    for (int shared_bytes : {bug ? 100 << 10 : 0, 0})
        read_past<<<1, THREADS, shared_bytes>>>(to, from, bug && !shared_bytes);
    cudaGetLastError();
    MUST(cudaDeviceSynchronize());
}

SCENARIO(only_the_larger_block_overruns) {
    Array<int> from((size_t)THREADS), to((size_t)THREADS);
    for (int threads : {THREADS / 2, THREADS})
        read_past<<<1, threads>>>(to, from, bug);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(follows_a_kernel_with_pinned_memory) {
    Array<int> from((size_t)THREADS), to((size_t)THREADS);
    Pinned on_host;
    for (int step = 0; step < 40; step++) {
        read_past<<<1, THREADS>>>(to, (int *)on_host.at, 0);
        read_past<<<1, THREADS>>>(to, from, bug);
        MUST(cudaDeviceSynchronize());
    }
}

static __global__ void count_and_read(int *count, const int *from, int distance) {
    atomicAdd(count, 1);
    if (from[threadIdx.x + distance]) /* at: fault_lies_behind_a_counter */
        count[1] = 1;
}

SCENARIO(fault_lies_behind_a_counter) {
    Array<int> count = {0, 0}, from((size_t)THREADS), other((size_t)COUNT);
    Stream first, second;
    make_flags<<<BLOCKS, THREADS, 0, first>>>(other, 1);
    count_and_read<<<1, THREADS, 0, second>>>(count, from, bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void raise_flag(int *flag) {
    __threadfence();
    atomicExch(flag, 1);
}

static __global__ void await_flag(int *flag) {
    while (!atomicAdd(flag, 0))
        continue;
    __threadfence();
}

/* The kernels are loaded first, because loading could wait for the one that spins. */
static void order_streams_by_a_flag(bool awaits_first) {
    Array<int> data((size_t)COUNT), copy((size_t)COUNT), flag = {0};
    Stream producer, consumer;
    cudaFuncAttributes attributes;
    MUST(cudaFuncGetAttributes(&attributes, make_flags));
    MUST(cudaFuncGetAttributes(&attributes, raise_flag));
    MUST(cudaFuncGetAttributes(&attributes, read_past));
    if (awaits_first)
        await_flag<<<1, 1, 0, consumer>>>(flag);
    make_flags<<<BLOCKS, THREADS, 0, producer>>>(data, 1);
    raise_flag<<<1, 1, 0, producer>>>(flag);
    if (!awaits_first)
        await_flag<<<1, 1, 0, consumer>>>(flag);
    read_past<<<1, THREADS, 0, consumer>>>(copy, data, 0);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(flag_is_raised_and_then_awaited) {
    order_streams_by_a_flag(false);
}

SCENARIO(flag_is_awaited_and_then_raised) {
    order_streams_by_a_flag(true);
}

static __attribute__((noinline)) void launch_from_each_leaf(int *data, int depth) {
    if (!depth) {
        make_flags<<<1, THREADS>>>(data, 1);
        return;
    }
    launch_from_each_leaf(data, depth - 1);
    launch_from_each_leaf(data, depth - 1);
}

SCENARIO(host_code_recurs) {
    Array<int> data((size_t)THREADS);
    launch_from_each_leaf(data, 7);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(site_is_put_off_only_once) {
    Array<int> data((size_t)COUNT);
    Stream stream;
    for (int step = 0; step < 2; step++) {
        std::atomic<bool> is_open(step);
        cudaFuncAttributes attributes;
        MUST(cudaFuncGetAttributes(&attributes, make_flags));
        if (!step)
            MUST(cudaLaunchHostFunc(stream, wait_for_gate, &is_open));
        make_flags<<<BLOCKS, THREADS, 0, stream>>>(data, 1);
        is_open = true;
        MUST(cudaStreamSynchronize(stream));
    }
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
