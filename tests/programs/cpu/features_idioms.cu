/* Races that look like a way of synchronising, each beside the idiom that it resembles. */
#include "../runtime.h"
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_pipeline.h>
#include <numeric>

static __global__ void add_in_a_tree(int *sum, bool bug) {
    __shared__ volatile int parts[128];
    int own = threadIdx.x;
    parts[own] = 1;
    __syncthreads();
    for (int half = 64; half; half /= 2) {
        if (own < half)
            parts[own] += parts[own + half]; /* at: volatile_data_crosses_warps */
        if (bug)
            __syncwarp();
        else
            __syncthreads();
    }
    if (!own)
        *sum = parts[0];
}

SCENARIO(volatile_data_crosses_warps) {
    Array<int> sum(1);
    add_in_a_tree<<<1, 128>>>(sum, bug);
    REQUIRE(bug || sum.get(0) == 128);
}

static __global__ void keep_the_greater(int *greatest, bool bug) {
    __shared__ volatile int values[64];
    values[threadIdx.x] = threadIdx.x;
    if (!bug)
        __syncthreads();
    int other = values[threadIdx.x ^ 32]; /* at: volatile_data_decides_a_branch */
    if (other > threadIdx.x)
        greatest[threadIdx.x] = other;
}

SCENARIO(volatile_data_decides_a_branch) {
    Array<int> greatest(64);
    keep_the_greater<<<1, 64>>>(greatest, bug);
}

static __global__ void find_the_maximum(const int *values, int *maximum, bool bug) {
    __shared__ volatile int parts[128];
    int own = threadIdx.x;
    parts[own] = values[own];
    __syncthreads();
    for (int half = 64; half; half /= 2) {
        if (own < half && parts[own + half] > parts[own])
            parts[own] = parts[own + half]; /* at: volatile_data_is_compared_and_copied */
        if (bug)
            __syncwarp();
        else
            __syncthreads();
    }
    if (!own)
        *maximum = parts[0];
}

SCENARIO(volatile_data_is_compared_and_copied) {
    std::vector<int> rising(128);
    std::iota(rising.begin(), rising.end(), 0);
    Array<int> values(rising), maximum(1);
    find_the_maximum<<<1, 128>>>(values, maximum, bug);
    REQUIRE(bug || maximum.get(0) == 127);
}

static __global__ void sum_as_many(volatile int *lengths, const int *values, int shift) {
    int length = lengths[blockIdx.x ^ shift], sum = 0;
    for (int i = 0; i < length; i++)
        sum += values[i];
    lengths[blockIdx.x] = sum; /* at: volatile_data_bounds_a_loop */
}

SCENARIO(volatile_data_bounds_a_loop) {
    Array<int> lengths(2, 3), values(16, 2);
    sum_as_many<<<2, 1>>>(lengths, values, bug);
    REQUIRE(bug || lengths.get(1) == 6);
}

static __device__ __noinline__ int peek(const volatile int *flag) {
    return *flag;
}

/* The flags go both ways, and neither side has a fence, since there is no other data. */
static __global__ void take_turns(volatile int *ball, volatile int *stop, int *turns) {
    __shared__ int has_stopped;
    for (int turn = 0; turn < 3 && !threadIdx.x; turn++) {
        while (peek(ball) != blockIdx.x)
            continue;
        atomicAdd(turns, 1);
        *ball = !blockIdx.x;
    }
    if (!threadIdx.x)
        has_stopped = *stop;
    __syncthreads();
    if (!has_stopped)
        *stop = 1;
}

SCENARIO(volatile_flags_are_polled) {
    Array<int> ball(1), stop(1), turns(1);
    take_turns<<<2, 40>>>(ball, stop, turns);
    REQUIRE(turns.get(0) == 6);
}

static __global__ void count_past_the_cache(int *total, bool bug) {
    if (bug)
        __stcg(total, __ldcg(total) + 1); /* at: cache_hints_are_not_atomic */
    else
        atomicAdd(total, 1);
}

SCENARIO(cache_hints_are_not_atomic) {
    Array<int> total(1);
    count_past_the_cache<<<3, 1>>>(total, bug);
}

static __global__ void count_in_the_block(int *totals, bool bug) {
    if (blockIdx.x)
        atomicAdd(totals + !bug, 1);
    else
        atomicAdd_block(totals, 1); /* at: block_scope_meets_another_block */
}

SCENARIO(block_scope_meets_another_block) {
    Array<int> totals(2);
    count_in_the_block<<<2, 64>>>(totals, bug);
}

static __global__ void read_the_count(int *list, int *length, int room, bool bug) {
    __shared__ int count;
    if (!threadIdx.x)
        count = 0;
    __syncthreads();
    int slot = atomicAdd(&count, 1);
    if (slot < room)
        list[slot] = threadIdx.x;
    if (!bug)
        __syncthreads();
    if (threadIdx.x == blockDim.x - 1)
        *length = count; /* at: counter_is_read_after_an_own_atomic */
}

static __global__ void read_with_the_last_ticket(int *count, int *length) {
    if (atomicAdd(count, 1) == gridDim.x * blockDim.x - 1) {
        *length = *count;
        *count = 0;
    }
}

SCENARIO(counter_is_read_after_an_own_atomic) {
    Array<int> list(96), length(1), count(1);
    read_the_count<<<1, 96>>>(list, length, 90, bug);
    read_with_the_last_ticket<<<3, 64>>>(count, length);
    REQUIRE(length.get(0) == 192);
}

static __global__ void find_the_winner(int *greatest, int *winner, bool raises, bool compares) {
    int own = blockIdx.x * blockDim.x + threadIdx.x;
    for (int old = raises ? *greatest : own, assumed; old < own;)
        if ((old = atomicCAS(greatest, assumed = old, own)) == assumed)
            break;
    __syncthreads();
    if (compares && *greatest == own) /* at: result_is_read_after_an_own_swap */
        atomicMax(winner, own);
}

SCENARIO(result_is_read_after_an_own_swap) {
    Array<int> greatest(1), winner(1);
    find_the_winner<<<3, 64>>>(greatest, winner, true, bug);
    find_the_winner<<<3, 64>>>(greatest, winner, false, true);
    REQUIRE(winner.get(0) == 191);
}

static __global__ void claim(int *owners) {
    int *slot = &owners[threadIdx.x % 4];
    if (!*slot)
        atomicCAS(slot, 0, 1 + threadIdx.x);
}

SCENARIO(plain_test_before_a_swap) {
    Array<int> owners(4);
    claim<<<3, 64>>>(owners);
}

/* The thread reads which bit is free, and learns from the atomic operation whether it still was. */
static __global__ void take_a_bit(unsigned *taken, int *places, int *losers) {
    int place = __ffs(~*(volatile unsigned *)taken) - 1;
    places[blockIdx.x] = place;
    if (atomicOr(taken, 1u << place) >> place & 1)
        atomicAdd(losers, 1);
}

static __global__ void take_a_bit_blindly(unsigned *taken, int *places) {
    int place = __ffs(~*(volatile unsigned *)taken) - 1; /* at: free_bit_is_guessed */
    atomicOr(taken, 1u << place);
    places[blockIdx.x] = place;
}

SCENARIO(free_bit_is_guessed) {
    Array<unsigned> taken(1);
    Array<int> places(8), losers(1);
    if (bug)
        take_a_bit_blindly<<<8, 1>>>(taken, places);
    else
        take_a_bit<<<8, 1>>>(taken, places, losers);
    REQUIRE(bug || __builtin_popcount(taken.get(0)) + losers.get(0) == 8);
}

static __global__ void add_under_a_lock(int *lock, int *sum, bool bug) {
    while (atomicCAS(lock, 0, 1))
        continue;
    if (!bug)
        __threadfence();
    *sum += 1; /* at: lock_has_no_fence_after_it */
    __threadfence();
    atomicExch(lock, 0);
}

SCENARIO(lock_has_no_fence_after_it) {
    Array<int> lock(1), sum(1);
    add_under_a_lock<<<3, 1>>>(lock, sum, bug);
    REQUIRE(bug || sum.get(0) == 3);
}

/* The swap claims a slot once, and so is no lock that needs a fence after it. */
static __global__ void compute_once(int *state, int *value, int *results) {
    enum { EMPTY, BUSY, FULL };
    for (int seen; (seen = atomicCAS(state, EMPTY, BUSY)) != FULL;)
        if (seen == EMPTY) {
            *value = 7;
            __threadfence();
            atomicExch(state, FULL);
        }
    __threadfence();
    results[blockIdx.x] = *value;
}

SCENARIO(slot_is_claimed_once) {
    Array<int> state(1), value(1), results(3);
    compute_once<<<3, 1>>>(state, value, results);
    REQUIRE(results.get(2) == 7);
}

static __global__ void swap_a_half(unsigned short *halves, int plain) {
    if (blockIdx.x)
        halves[plain] = 9; /* at: narrow_atomic_meets_a_store */
    else
        cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(*(unsigned char *)halves)
            .exchange(1);
}

SCENARIO(narrow_atomic_meets_a_store) {
    Array<unsigned short> halves(2);
    swap_a_half<<<2, 1>>>(halves, !bug);
}

/* `kept` groups are still under way when the first stage is read. */
static __global__ void stage_twice(int *out, const int *in, int kept, bool has_barrier) {
    __shared__ int stages[2][64];
    for (int stage = 0; stage < 2; stage++) {
        __pipeline_memcpy_async(&stages[stage][threadIdx.x], &in[threadIdx.x], sizeof(int));
        __pipeline_commit();
    }
    __syncthreads();
    __pipeline_wait_prior(kept);
    if (has_barrier)
        __syncthreads();
    int *own = &out[threadIdx.x], other = 63 - threadIdx.x;
    *own = stages[0][other]; /* at: copy_is_not_awaited, at: barrier_precedes_the_wait */
    __syncthreads();
    __pipeline_wait_prior(0);
}

SCENARIO(copy_is_not_awaited) {
    Array<int> in(64, 5), out(64);
    stage_twice<<<1, 64>>>(out, in, bug ? 2 : 1, true);
    REQUIRE(bug || out.get(0) == 5);
}

SCENARIO(barrier_precedes_the_wait) {
    Array<int> in(64, 5), out(64);
    stage_twice<<<1, 64>>>(out, in, 0, !bug);
}

#pragma nv_diag_suppress static_var_with_dynamic_init

static __global__ void stage_in_bulk(int *out, const int *in, bool bug) {
    __shared__ alignas(16) int stage[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> arrived;
    if (!threadIdx.x)
        init(&arrived, blockDim.x);
    __syncthreads();
    if (!threadIdx.x)
        cuda::memcpy_async(stage, in, cuda::aligned_size_t<16>(sizeof stage), arrived);
    if (bug)
        __syncthreads();
    else
        arrived.arrive_and_wait();
    out[threadIdx.x] = stage[threadIdx.x]; /* at: bulk_copy_is_not_awaited */
}

SCENARIO(bulk_copy_is_not_awaited) {
    Array<int> in(64, 5), out(64);
    stage_in_bulk<<<1, 64>>>(out, in, bug);
    REQUIRE(bug || out.get(63) == 5);
}

static __global__ void rotate(int *values, int *out, bool bug) {
    int before = __ldg(&values[threadIdx.x]);
    values[threadIdx.x] = before + 1;
    __syncthreads();
    int *other = &values[(threadIdx.x + 1) % 64];
    out[threadIdx.x] = bug ? __ldg(other) : *other; /* at: read_only_cache_follows_a_write */
}

SCENARIO(read_only_cache_follows_a_write) {
    Array<int> values(64), out(64);
    rotate<<<1, 64>>>(values, out, bug);
}

static __global__ void swap_with_the_next(int *values, bool bug) {
    int own = blockIdx.x * blockDim.x + threadIdx.x;
    int next = values[own + 32 * bug];
    values[own] = next + 1; /* at: race_within_and_between_blocks */
}

SCENARIO(race_within_and_between_blocks) {
    Array<int> values(160);
    swap_with_the_next<<<2, 64>>>(values, bug);
}

/* Even blocks are slow, so on several cores an odd one would overtake the one before it. */
static __device__ void dawdle() {
    for (volatile int step = blockIdx.x % 2 ? 0 : 5000; step; step = step - 1)
        continue;
}

static __global__ void read_some_atomics(unsigned *counter, unsigned *seen) {
    dawdle();
    if (blockIdx.x % 2)
        asm volatile("red.add.u32 [%0], 1;" ::"l"(counter) : "memory");
    else
        seen[blockIdx.x] = atomicAdd(counter, 1);
}

static __global__ void mix_unread_atomics(unsigned *word) {
    dawdle();
    if (blockIdx.x % 2)
        atomicXor(word, blockIdx.x * 0x9e3779b9);
    else
        atomicAdd(word, 0xc2b2ae35);
}

/* Only the CPU promises this order. */
SCENARIO(atomics_of_several_kinds) {
    enum { BLOCKS = 200 };
    Array<unsigned> word(1), counter(1), seen(BLOCKS);
    mix_unread_atomics<<<BLOCKS, 1>>>(word);
    read_some_atomics<<<BLOCKS, 1>>>(counter, seen);
    unsigned expected = 0;
    for (unsigned block = 0; block < BLOCKS; block++) {
        expected = block % 2 ? expected ^ block * 0x9e3779b9 : expected + 0xc2b2ae35;
        REQUIRE(block % 2 || seen.get(block) == block);
    }
    REQUIRE(word.get(0) == expected);
}
