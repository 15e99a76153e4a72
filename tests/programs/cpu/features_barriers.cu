/* The barriers and pipelines of libcu++. Each scenario checks its own result. */
#include "../runtime.h"
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_awbarrier.h>
#include <numeric>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;
using DeviceBarrier = cuda::barrier<cuda::thread_scope_device>;

static std::vector<int> counting(size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

/* In each round the upper half of the threads leaves the barrier for good. */
static __global__ void halve(int *out, bool waits) {
    __shared__ BlockBarrier barrier;
    __shared__ int sums[128];
    if (!threadIdx.x)
        init(&barrier, 128);
    __syncthreads();
    sums[threadIdx.x] = threadIdx.x;
    for (unsigned half = 64; half; half /= 2) {
        if (threadIdx.x >= half)
            return barrier.arrive_and_drop();
        auto token = barrier.arrive();
        if (waits || half < 64)
            barrier.wait(std::move(token));
        int other = sums[threadIdx.x + half]; /* at: threads_drop_out_of_a_barrier */
        if (!waits && half == 64)
            barrier.wait(std::move(token));
        sums[threadIdx.x] += other;
    }
    *out = sums[0];
}

SCENARIO(threads_drop_out_of_a_barrier) {
    Array<int> out(1);
    halve<<<1, 128>>>(out, !bug);
    REQUIRE(out.get(0) == 127 * 64 || bug);
}

static __global__ void wait_in_every_way(int *out) {
    __shared__ BlockBarrier barrier;
    __shared__ nvcuda::experimental::awbarrier older;
    __shared__ int slots[5][64];
    const auto patience = cuda::std::chrono::microseconds(2);
    int own = threadIdx.x, other = 63 - own;
    if (!own) {
        init(&barrier, 128);
        init(&older, 64);
    }
    __syncthreads();
    slots[0][own] = own;
    barrier.wait(barrier.arrive(2));
    slots[1][own] = slots[0][other] + 1;
    (void)barrier.arrive(2);
    barrier.wait_parity(true);
    slots[2][own] = slots[1][other] + 1;
    auto token = barrier.arrive(2);
    while (!barrier.try_wait_for(std::move(token), patience))
        continue;
    slots[3][own] = slots[2][other] + 1;
    (void)barrier.arrive(2);
    while (!barrier.try_wait_parity_for(true, patience))
        continue;
    slots[4][own] = slots[3][other] + 1;
    older.arrive_and_wait();
    out[own] = slots[4][other];
}

SCENARIO(barriers_are_awaited_in_every_way) {
    Array<int> out(64);
    wait_in_every_way<<<1, 64>>>(out);
    REQUIRE(out.get(3) == 64 && out.get(40) == 27);
}

struct AddParts {
    int *parts, *total;
    __device__ void operator()() noexcept {
        for (int i = 0; i < 64; i++)
            *total += parts[i];
    }
};

static __global__ void complete_phases(int *out) {
    using Completing = cuda::barrier<cuda::thread_scope_block, AddParts>;
    __shared__ alignas(Completing) char room[sizeof(Completing)];
    __shared__ int parts[64], total;
    if (!threadIdx.x) {
        total = 0;
        new (room) Completing(64, AddParts{parts, &total});
    }
    __syncthreads();
    for (int phase = 1; phase <= 3; phase++) {
        parts[threadIdx.x] = phase;
        ((Completing *)room)->arrive_and_wait();
        out[threadIdx.x] = total;
    }
}

SCENARIO(barrier_has_a_completion_function) {
    Array<int> out(64);
    complete_phases<<<1, 64>>>(out);
    REQUIRE(out.get(0) == 6 * 64 && out.get(63) == 6 * 64);
}

static __global__ void prepare(DeviceBarrier *barrier, int count) {
    init(barrier, count);
}

static __global__ void cross_blocks(int *out, int *values, DeviceBarrier *barrier) {
    int own = blockIdx.x * blockDim.x + threadIdx.x;
    values[own] = own;
    if (own % 2)
        return barrier->arrive_and_drop();
    barrier->arrive_and_wait();
    int other = values[127 - own];
    barrier->arrive_and_wait();
    values[127 - own] = 0;
    out[own] = other;
}

SCENARIO(barrier_spans_the_device) {
    Array<int> out(128), values(128);
    Device room(sizeof(DeviceBarrier));
    prepare<<<1, 1>>>((DeviceBarrier *)room.at, 128);
    cross_blocks<<<4, 32>>>(out, values, (DeviceBarrier *)room.at);
    REQUIRE(out.get(0) == 127 && out.get(100) == 27);
}

static __global__ void copy_with_barrier(int *out, const int *in) {
    __shared__ BlockBarrier barrier;
    __shared__ alignas(16) int tiles[4][64];
    int own = threadIdx.x, sum = 0;
    if (!own)
        init(&barrier, 64);
    __syncthreads();
    cuda::memcpy_async(&tiles[0][own], in + own, sizeof(int), barrier);
    cuda::memcpy_async(cg::this_thread_block(), tiles[1], in + 1, sizeof tiles[1], barrier);
    barrier.arrive_and_wait();
#if __CUDA_ARCH__ >= 900
    const cuda::aligned_size_t<16> bytes(sizeof *tiles);
    if (!own) {
        cuda::device::barrier_expect_tx(barrier, bytes);
        cuda::device::memcpy_async_tx(tiles[2], in + 64, bytes, barrier);
        cuda::device::memcpy_async_tx(tiles[3], in + 128, bytes, barrier);
    }
    barrier.wait(cuda::device::barrier_arrive_tx(barrier, 1, own ? 0 : sizeof *tiles));
#else
    cuda::memcpy_async(cg::this_thread_block(), tiles[2], in + 64, 2 * sizeof *tiles, barrier);
    barrier.arrive_and_wait();
#endif
    for (auto &tile : tiles)
        sum += tile[63 - own];
    out[own] = sum;
}

SCENARIO(barrier_counts_copied_bytes) {
    Array<int> in(counting(192)), out(64);
    copy_with_barrier<<<1, 64>>>(out, in);
    REQUIRE(out.get(3) == 4 * 60 + 1 + 64 + 128);
}

/* The first warp produces, and the second consumes. */
static __global__ void pass_through_stages(int *out, const int *in) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ alignas(16) int stages[2][32];
    bool produces = threadIdx.x < 32;
    int lane = threadIdx.x % 32, sum = 0;
    auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                        produces ? cuda::pipeline_role::producer
                                                 : cuda::pipeline_role::consumer);
    for (int batch = 0; batch < 6; batch++) {
        if (produces) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&stages[batch % 2][lane], in + 32 * batch + lane,
                               cuda::aligned_size_t<4>(4), pipeline);
            pipeline.producer_commit();
        } else {
            pipeline.consumer_wait();
            sum += stages[batch % 2][31 - lane];
            pipeline.consumer_release();
        }
    }
    out[threadIdx.x] = sum;
}

static __global__ void prefetch_own_values(int *out, const int *in) {
    __shared__ int stages[2][64];
    auto pipeline = cuda::make_pipeline();
    for (int stage = 0; stage < 2; stage++) {
        pipeline.producer_acquire();
        cuda::memcpy_async(&stages[stage][threadIdx.x], in + 64 * stage + threadIdx.x, sizeof(int),
                           pipeline);
        pipeline.producer_commit();
    }
    for (auto &stage : stages) {
        pipeline.consumer_wait();
        out[threadIdx.x] += stage[threadIdx.x];
        pipeline.consumer_release();
    }
}

SCENARIO(pipelines_pass_batches_on) {
    Array<int> in(counting(192)), out(64);
    pass_through_stages<<<1, 64>>>(out, in);
    REQUIRE(out.get(33) == 6 * 30 + 15 * 32);
    prefetch_own_values<<<1, 64>>>(out, in);
    REQUIRE(out.get(5) == 5 + 69);
}
