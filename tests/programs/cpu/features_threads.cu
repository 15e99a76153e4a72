/* Threads that work together, and threads that wait for each other. Each scenario checks its own
 * result. */
#include "../runtime.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda/barrier>

namespace cg = cooperative_groups;

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}

static __global__ void swap_across_a_branch(int *out) {
    int lane = threadIdx.x;
    if (lane % 2)
        out[lane] = __shfl_xor_sync(~0U, 100 + lane, 1);
    else
        out[lane] = -__shfl_xor_sync(~0U, 200 + lane, 1);
}

SCENARIO(shuffle_from_two_branches) {
    Array<int> out(32);
    swap_across_a_branch<<<1, 32>>>(out);
    REQUIRE(out.get(4) == -105 && out.get(5) == 204);
}

static __global__ void sum_in_groups(int *sums) {
    cg::thread_block block = cg::this_thread_block();
    int small = cg::reduce(cg::tiled_partition<8>(block), (int)threadIdx.x, cg::plus<int>());
    int large = cg::reduce(cg::tiled_partition<64>(block), (int)threadIdx.x, cg::plus<int>());
    int votes = __syncthreads_count(threadIdx.x % 3 == 0);
    auto part = cg::binary_partition(cg::tiled_partition<32>(block), threadIdx.x % 4 == 1);
    int rare = cg::reduce(part, 1, cg::plus<int>());
    if (threadIdx.x == 73)
        sums[0] = small, sums[1] = large, sums[2] = votes, sums[3] = rare;
}

SCENARIO(groups_of_every_size) {
    Array<int> sums(4);
    sum_in_groups<<<1, 128>>>(sums);
    REQUIRE(sums.get(0) == 604 && sums.get(1) == 6112 && sums.get(2) == 43 && sums.get(3) == 8);
}

static __global__ void rotate(int *values, int rounds) {
    cg::grid_group grid = cg::this_grid();
    int own = grid.thread_rank(), count = grid.size();
    values[own] = own;
    while (rounds--) {
        grid.sync();
        int next = values[(own + blockDim.x) % count];
        grid.sync();
        values[own] = next;
    }
}

SCENARIO(grid_barrier) {
    Array<int> values(100 * 64);
    int rounds = 7;
    void *arguments[] = {&values.at, &rounds};
    MUST(cudaLaunchCooperativeKernel((void *)rotate, 100, 64, arguments));
    REQUIRE(values.get(5) == 7 * 64 + 5);
    if (bug)
        /* at: grid_barrier */
        REQUIRE(cudaLaunchCooperativeKernel((void *)rotate, 100000, 64, arguments) ==
                cudaErrorCooperativeLaunchTooLarge);
}

static __global__ void count_under_a_lock(int *lock, volatile int *count) {
    while (atomicCAS(lock, 0, 1)) {
    }
    __threadfence();
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}

SCENARIO(lock_among_all_threads) {
    Array<int> lock(1), count(1);
    count_under_a_lock<<<6, 96>>>(lock, count);
    REQUIRE(count.get(0) == 6 * 96);
}

/* Each block waits for the one after it, and each warp for the next. */
static __global__ void relay(int *done) {
    __shared__ int turn;
    int warp = threadIdx.x / 32;
    if (!threadIdx.x)
        turn = 3;
    __syncthreads();
    while (atomicAdd(&turn, 0) != warp) {
    }
    while (atomicAdd(done, 0) < (int)(gridDim.x - 1 - blockIdx.x)) {
    }
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        atomicAdd(warp ? &turn : done, warp ? -1 : 1);
}

SCENARIO(waits_for_later_threads) {
    Array<int> done(1);
    relay<<<20, 128>>>(done);
    REQUIRE(done.get(0) == 20);
}

static __global__ void answer_the_host(volatile int *mailbox) {
    mailbox[0] = 1;
    while (!mailbox[1])
        __nanosleep(100);
    mailbox[2] = mailbox[1] + 1;
}

SCENARIO(talks_with_the_host) {
    Pinned pinned;
    volatile int *mailbox = (volatile int *)pinned.at;
    answer_the_host<<<1, 1>>>(mailbox);
    while (!mailbox[0]) {
    }
    REQUIRE(cudaStreamQuery(0) == cudaErrorNotReady);
    mailbox[1] = 41;
    MUST(cudaDeviceSynchronize());
    REQUIRE(mailbox[2] == 42);
}

static __global__ void hand_over(int *out, int expected) {
    __shared__ int values[32];
    if (threadIdx.x >= 32) {
        values[threadIdx.x - 32] = threadIdx.x;
        asm volatile("bar.arrive 1, %0;" ::"r"(expected) : "memory");
    } else {
        asm volatile("bar.sync 1, %0;" ::"r"(expected) : "memory"); /* at: barrier_lacks_a_warp */
        out[threadIdx.x] = values[threadIdx.x];
    }
}

SCENARIO(barrier_lacks_a_warp) {
    Array<int> out(32);
    hand_over<<<1, 64>>>(out, bug ? 96 : 64);
    REQUIRE(out.get(3) == 35);
}

static __global__ void shuffle_in_half(int *out, unsigned mask) {
    int value = threadIdx.x;
    if (threadIdx.x < 16)
        value = __shfl_sync(mask, value, 3); /* at: mask_names_absent_lanes */
    __syncthreads();
    out[threadIdx.x] = value;
}

SCENARIO(mask_names_absent_lanes) {
    Array<int> out(32);
    shuffle_in_half<<<1, 32>>>(out, bug ? ~0U : 0xffff);
    REQUIRE(out.get(9) == 3);
}

static __global__ void stage(int *out, const int *in) {
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ alignas(16) int tiles[2][128];
    cg::thread_block block = cg::this_thread_block();
    if (!threadIdx.x)
        init(&barrier, blockDim.x);
    block.sync();
    cuda::memcpy_async(block, tiles[0], in, cuda::aligned_size_t<16>(sizeof tiles[0]), barrier);
    barrier.arrive_and_wait();
    cg::memcpy_async(block, tiles[1], in + 128, sizeof tiles[1]);
    cg::wait(block);
    out[threadIdx.x] = tiles[0][127 - threadIdx.x] + tiles[1][threadIdx.x];
}

SCENARIO(asynchronous_copies_and_barriers) {
    std::vector<int> values(256);
    for (int i = 0; i < 256; i++)
        values[i] = i * i;
    Array<int> in(values), out(128);
    stage<<<1, 128>>>(out, in);
    REQUIRE(out.get(7) == 120 * 120 + 135 * 135);
}

static __global__ void take_places(int *next, float *sum, int *places) {
    int own = blockIdx.x * blockDim.x + threadIdx.x;
    float work = own;
    for (int i = 0; i < 2000 * (blockIdx.x % 3); i++)
        work = work * 0.999f + 1;
    atomicAdd(sum, work);
    places[atomicAdd(next, 1) + 40] = own; /* at: order_of_blocks_shows */
}

/* What it prints, and who overruns, depend on the order of the blocks. */
SCENARIO(order_of_blocks_shows) {
    Array<int> next(1), places(64 * 64 + (bug ? 0 : 40));
    Array<float> sum(1);
    take_places<<<64, 64>>>(next, sum, places);
    printf("%a %d\n", sum.get(0), places.get(2000));
}

static __global__ void spin(volatile int *flag) {
    while (!*flag) {
    }
}

SCENARIO(never_ends) {
    Array<int> flag(1);
    spin<<<1, 1>>>(flag);
    cudaDeviceSynchronize();
}
