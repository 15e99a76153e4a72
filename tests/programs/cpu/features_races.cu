/* Races among the threads of a kernel, each beside the ways in which it is done right. */
#include "../runtime.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

static __global__ void reverse(int *data, bool bug) {
    __shared__ int tile[96];
    tile[threadIdx.x] = data[threadIdx.x];
    if (!bug)
        __syncthreads();
    data[threadIdx.x] = tile[95 - threadIdx.x]; /* at: barrier_is_missing */
}

SCENARIO(barrier_is_missing) {
    Array<int> data(96, 1);
    reverse<<<1, 96>>>(data, bug);
}

static __global__ void reuse_tile(int *sums, bool bug) {
    extern __shared__ int tile[];
    for (int round = 0; round < 3; round++) {
        tile[threadIdx.x] = round; /* at: tile_is_reused_too_soon */
        __syncthreads();
        sums[threadIdx.x] += tile[threadIdx.x ^ 32];
        if (!bug)
            __syncthreads();
    }
}

SCENARIO(tile_is_reused_too_soon) {
    Array<int> sums(64);
    reuse_tile<<<1, 64, 64 * sizeof(int)>>>(sums, bug);
}

static __global__ void count_all(int *out, bool bug) {
    __shared__ int count;
    if (!threadIdx.x)
        count = 0; /* at: counter_is_cleared_beside_atomics */
    if (!bug)
        __syncthreads();
    atomicAdd(&count, 1);
    __syncthreads();
    *out = count;
}

SCENARIO(counter_is_cleared_beside_atomics) {
    Array<int> out(1);
    count_all<<<1, 64>>>(out, bug);
}

static __global__ void mark_bytes(char *marks, int shared_with_next) {
    for (int i = 0; i < 3 + shared_with_next; i++)
        marks[3 * blockIdx.x + i] = (char)blockIdx.x; /* at: blocks_share_one_byte */
}

SCENARIO(blocks_share_one_byte) {
    Array<char> marks(1000);
    mark_bytes<<<300, 1>>>(marks, bug);
}

static __global__ void smooth(float *out, const float *in) {
    int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i - 1] + in[i + 1]; /* at: arguments_are_one_array */
}

/* The values never change, so only the order tells. */
SCENARIO(arguments_are_one_array) {
    Array<float> in(20000), out(20000);
    smooth<<<64, 256>>>(bug ? in.at + 1 : out.at, in);
}

static __global__ void elect(int *winner, bool bug) {
    *winner = bug ? threadIdx.x : 7; /* at: lanes_store_different_values */
}

SCENARIO(lanes_store_different_values) {
    Array<int> winner(1);
    elect<<<1, 8>>>(winner, bug);
}

static __global__ void sum_in_tiles(int *sums, bool bug) {
    __shared__ int parts[64];
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    parts[threadIdx.x] = 1;
    tile.sync();
    sums[threadIdx.x] = parts[threadIdx.x ^ (bug ? 8 : 7)]; /* at: tile_barrier_is_too_narrow */
}

SCENARIO(tile_barrier_is_too_narrow) {
    Array<int> sums(64);
    sum_in_tiles<<<1, 64>>>(sums, bug);
}

static __global__ void add_halves(int *sum, bool bug) {
    __shared__ volatile int parts[32];
    parts[threadIdx.x] = 1;
    if (!bug)
        __syncwarp();
    if (threadIdx.x < 16)
        sum[threadIdx.x] = parts[threadIdx.x + 16]; /* at: volatile_assumes_lockstep */
}

SCENARIO(volatile_assumes_lockstep) {
    Array<int> sum(16);
    add_halves<<<1, 32>>>(sum, bug);
}

static __global__ void hand_over(int *out, int producer) {
    __shared__ int slots[3];
    int warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0)
        slots[warp] = warp;
    if (warp == 0)
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    if (warp == 1) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        *out = slots[producer]; /* at: named_barrier_lacks_the_writer */
    }
}

SCENARIO(named_barrier_lacks_the_writer) {
    Array<int> out(1);
    hand_over<<<1, 96>>>(out, bug ? 2 : 0);
}

static __global__ void sum_in_last_block(int *parts, unsigned *tickets, int *sum, int fence) {
    parts[blockIdx.x] = 1;
    if (fence == 1)
        __threadfence_block();
    if (fence == 2)
        __threadfence();
    if (atomicAdd(tickets, 1) != gridDim.x - 1)
        return;
    for (int i = 0; i < gridDim.x; i++)
        *sum += parts[i]; /* at: fence_is_missing, at: fence_reaches_only_the_block */
    *tickets = 0;
}

static void run_last_block(int fence) {
    Array<int> parts(3000), sum(1);
    Array<unsigned> tickets(1);
    sum_in_last_block<<<3000, 1>>>(parts, tickets, sum, fence);
    REQUIRE(fence < 2 || sum.get(0) == 3000);
}

SCENARIO(fence_is_missing) {
    run_last_block(bug ? 0 : 2);
}

SCENARIO(fence_reaches_only_the_block) {
    run_last_block(bug ? 1 : 2);
}

static __global__ void publish_in_block(int *data, int *flag, int *out, bool fences) {
    if (threadIdx.x == 0) {
        *data = 1;
        if (fences)
            __threadfence_block();
    }
    int is_set = __shfl_sync(~0U, 1, 0);
    if (threadIdx.x == 1)
        __threadfence();
    is_set = __shfl_sync(~0U, is_set, 0);
    if (threadIdx.x == 0)
        atomicExch(flag, is_set);
    if (threadIdx.x != 64)
        return;
    while (!atomicAdd(flag, 0))
        continue;
    __threadfence_block();
    *out = *data; /* at: another_thread_fences_before_the_flag */
}

SCENARIO(another_thread_fences_before_the_flag) {
    Array<int> data(1), flag(1), out(1);
    publish_in_block<<<1, 96>>>(data, flag, out, !bug);
}

static __global__ void shift_down(int *values, long first, int distance) {
    long i = first + threadIdx.x;
    /* at: race_in_the_second_registered_piece, at: race_through_a_shifted_pointer */
    values[i] = values[i + distance] + 1;
}

SCENARIO(race_in_the_second_registered_piece) {
    const size_t piece = 65536;
    char *host = (char *)memset(aligned_alloc(piece, 2 * piece), 0, 2 * piece);
    MUST(cudaHostRegister(host, piece, cudaHostRegisterMapped));
    MUST(cudaHostRegister(host + piece, piece, cudaHostRegisterMapped));
    shift_down<<<1, 64>>>((int *)host, piece / sizeof(int), bug ? 1 : 64);
    MUST(cudaDeviceSynchronize());
    REQUIRE(!cudaHostUnregister(host) && !cudaHostUnregister(host + piece));
    free(host);
}

SCENARIO(race_through_a_shifted_pointer) {
    Array<int> other(1024), values(128);
    int *pointer = bug ? other + 100 : values;
    shift_down<<<1, 64>>>(pointer, values - pointer, bug ? 1 : 64);
}

/* The last block is the quickest, but its exchange must still come last. */
static __global__ void exchange_in_turn(float *slot, const float *unwritten) {
    bool is_slow = blockIdx.x == gridDim.x - 2;
    float sum = 1;
    for (int i = 0; blockIdx.x != gridDim.x - 1 && i < (is_slow ? 10000 : 200); i++)
        sum += sinf(i + threadIdx.x);
    if (!threadIdx.x)
        atomicExch(slot, is_slow ? *unwritten + sum : sum * sum);
}

SCENARIO(last_exchange_replaces_an_undefined_value) {
    Array<float> slot(1);
    float *unwritten;
    MUST(cudaMalloc(&unwritten, sizeof *unwritten));
    exchange_in_turn<<<8, 256>>>(slot, unwritten);
    REQUIRE(slot.get(0) == 1 && !cudaFree(unwritten));
}

static __global__ void store_far(const int *from, int *to, long distance) {
    to[distance] = *from;
}

SCENARIO(store_through_a_shifted_pointer) {
    Array<int> other(1024), values(2);
    store_far<<<1, 1>>>(values, other + 100, values + 1 - (other + 100));
}

static __global__ void clear_and_prefetch(const int *in, int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = 0;
    if (in) {
        __pipeline_memcpy_async(&tile[threadIdx.x], in + threadIdx.x, sizeof(int));
        __pipeline_commit();
        __pipeline_wait_prior(0);
    }
    out[threadIdx.x] = tile[threadIdx.x];
}

SCENARIO(asynchronous_copy_replaces_a_store) {
    Array<int> in(32, 7), out(32);
    clear_and_prefetch<<<1, 32>>>(in, out);
    REQUIRE(out.get(31) == 7);
}

static __global__ void pass_along(int *values, int *ready, bool bug) {
    int block = blockIdx.x;
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(ready[block]);
    while (block && !cuda::atomic_ref<int, cuda::thread_scope_device>(ready[block - 1]).load())
        continue;
    if (bug)
        flag.store(1, cuda::memory_order_release);
    values[block] = block ? values[block - 1] + 1 : 0; /* at: flag_is_set_before_the_data */
    if (!bug)
        flag.store(1, cuda::memory_order_release);
}

SCENARIO(flag_is_set_before_the_data) {
    Array<int> values(20), ready(20);
    pass_along<<<20, 1>>>(values, ready, bug);
}

static __global__ void take_maximum(float *greatest) {
    float value = blockIdx.x * blockDim.x + threadIdx.x;
    for (int old = *(int *)greatest, assumed; __int_as_float(old) < value;)
        if ((old = atomicCAS((int *)greatest, assumed = old, __float_as_int(value))) == assumed)
            break;
}

SCENARIO(loop_around_a_swap) {
    Array<float> greatest(1);
    take_maximum<<<4, 64>>>(greatest);
    REQUIRE(greatest.get(0) == 255);
}

static __global__ void relax_twice(int *values, bool bug) {
    cg::grid_group grid = cg::this_grid();
    grid.sync();
    int other = values[(grid.thread_rank() + 32) % grid.size()];
    if (!bug)
        grid.sync();
    values[grid.thread_rank()] = other; /* at: race_between_two_grid_barriers */
    grid.sync();
}

SCENARIO(race_between_two_grid_barriers) {
    Array<int> values(64);
    void *arguments[] = {&values.at, &bug};
    MUST(cudaLaunchCooperativeKernel((void *)relax_twice, 2, 32, arguments));
}

static __global__ void find_any(int *any, bool resets) {
    if (resets && !blockIdx.x && !threadIdx.x)
        *any = 0; /* at: flag_is_reset_in_its_kernel */
    __syncthreads();
    *any = 1;
}

SCENARIO(flag_is_reset_in_its_kernel) {
    Array<int> any(1);
    find_any<<<3, 64>>>(any, bug);
}

static __global__ void count_in_bins(int *bins, int width) {
    bins[threadIdx.x / width]++; /* at: update_is_lost_within_a_warp */
}

SCENARIO(update_is_lost_within_a_warp) {
    Array<int> bins(32);
    count_in_bins<<<1, 32>>>(bins, bug ? 4 : 1);
}

static __global__ void borrow(int *out) {
    volatile int *own = (int *)malloc(20);
    own[4] = threadIdx.x;
    out[blockIdx.x * 64 + threadIdx.x] = *(int *)&own[4];
    free((void *)own);
}

SCENARIO(device_heap_is_reused) {
    Array<int> out(256);
    borrow<<<4, 64>>>(out);
}

static __global__ void scan_large_tiles(int *out) {
    auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    int sum = cg::reduce(tile, 1, cg::plus<int>());
    out[threadIdx.x] = tile.shfl(cg::inclusive_scan(tile, sum), 2) + tile.shfl(sum, 70);
}

SCENARIO(collectives_of_large_tiles) {
    Array<int> out(256);
    scan_large_tiles<<<1, 256>>>(out);
    REQUIRE(out.get(200) == 4 * 128);
}
