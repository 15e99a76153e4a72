/* Faults that come only after the executor has learnt that it can skip some check. */
#include "../runtime.h"

const int THREADS = 128, ROUNDS = 64;

/* The loop's first rounds show that all of `table` is defined. */
static __global__ void spoil_table(int *table, const int *unwritten, int *out, bool spoils) {
    int *own = &table[threadIdx.x];
    for (int round = 0; round < ROUNDS; round++) {
        if (*(volatile int *)own > 0) /* at: defined_array_gets_an_unset_value */
            out[threadIdx.x] = round;
        if (spoils && round == ROUNDS / 2)
            *own = *unwritten;
    }
}

static __global__ void spoil_tile(int *, const int *unwritten, int *out, bool spoils) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = 0;
    for (int round = 0; round < ROUNDS; round++) {
        __syncthreads();
        if (tile[(threadIdx.x + 1) % THREADS] > 0) /* at: defined_tile_gets_an_unset_value */
            out[threadIdx.x] = round;
        __syncthreads();
        if (spoils && round == ROUNDS / 2)
            tile[threadIdx.x] = *unwritten;
    }
}

static __global__ void spoil_local(int *table, const int *unwritten, int *out, bool spoils) {
    int local[8];
    for (int i = 0; i < 8; i++)
        local[i] = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (local[*table + round % 8] > 0) /* at: defined_local_gets_an_unset_value */
            out[threadIdx.x] = round;
        if (spoils && round == ROUNDS / 2)
            local[*table] = *unwritten;
    }
}

static void run_spoiler(void (*kernel)(int *, const int *, int *, bool), bool spoils) {
    Array<int> table((size_t)THREADS), out((size_t)THREADS);
    int *unwritten;
    MUST(cudaMalloc(&unwritten, sizeof *unwritten));
    kernel<<<1, THREADS>>>(table, unwritten, out, spoils);
    MUST(cudaFree(unwritten));
}

SCENARIO(defined_array_gets_an_unset_value) {
    run_spoiler(spoil_table, bug);
}

SCENARIO(defined_tile_gets_an_unset_value) {
    run_spoiler(spoil_tile, bug);
}

SCENARIO(defined_local_gets_an_unset_value) {
    run_spoiler(spoil_local, bug);
}

static __device__ __noinline__ void set(int *element, int value) {
    *element = value;
}

/* The store stands before the barrier in the code, and follows it only through the loop. */
static __global__ void refill_tile(int *out, int rounds, bool waits) {
    __shared__ int tile[THREADS];
    for (int round = 0; round < rounds; round++) {
        set(&tile[threadIdx.x], round);
        __syncthreads();
        out[threadIdx.x] += tile[(threadIdx.x + 32) % THREADS]; /* at: callee_refills_a_tile */
        if (waits)
            __syncthreads();
    }
}

SCENARIO(callee_refills_a_tile) {
    refill_tile<<<1, THREADS>>>(Array<int>((size_t)THREADS), 2, !bug);
}

static __global__ void shift_row(int *out, int *const *rows) {
    int from = rows[blockIdx.x][(threadIdx.x + 32) % THREADS];
    out[blockIdx.x * THREADS + threadIdx.x] = from + 1; /* at: loaded_pointer_leads_to_the_output */
}

SCENARIO(loaded_pointer_leads_to_the_output) {
    Array<int> in((size_t)THREADS), out((size_t)2 * THREADS);
    shift_row<<<2, THREADS>>>(out, Array<int *>{in, bug ? out.at : in.at});
}

static __global__ void sum_rows(int *sums, int *const *rows, int count, int shift) {
    for (int i = 0; i < count; i++) {
        const int *row = rows[(i + threadIdx.x) % count] + (i == count - 1) * shift;
        sums[threadIdx.x] += row[threadIdx.x]; /* at: one_of_many_rows_is_overrun */
    }
}

SCENARIO(one_of_many_rows_is_overrun) {
    std::vector<int *> rows(40);
    Array<int> sums((size_t)THREADS), ones((size_t)THREADS, 1);
    for (int *&row : rows) {
        MUST(cudaMalloc(&row, THREADS * sizeof *row));
        MUST(cudaMemcpy(row, ones, THREADS * sizeof *row, ON_DEVICE));
    }
    sum_rows<<<1, THREADS>>>(sums, Array<int *>(rows), rows.size(), bug);
    REQUIRE(sums.get(7) == (int)rows.size());
    for (int *row : rows)
        MUST(cudaFree(row));
}

/* ---- Sums that the workers make late ---- */

const int SUMS = 4, BLOCKS = 1500;

static __host__ __device__ float term(unsigned thread) {
    return (float)(thread * 2654435761U >> 12) * (thread % 3 ? 1 : -2);
}

/* Some blocks are slow, so that the workers end their shares out of order. */
static __global__ void add_terms(float *sums) {
    for (volatile int delay = blockIdx.x % 100 ? 0 : 2000; delay;)
        delay = delay - 1;
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&sums[thread % SUMS], term(thread));
}

SCENARIO(float_sums_are_made_in_the_order_of_the_threads) {
    Array<float> sums((size_t)SUMS);
    float expected[SUMS] = {0};
    add_terms<<<BLOCKS, THREADS>>>(sums);
    for (unsigned thread = 0; thread < BLOCKS * THREADS; thread++)
        expected[thread % SUMS] += term(thread);
    for (int i = 0; i < SUMS; i++)
        REQUIRE(sums.get(i) == expected[i]);
}

static __global__ void count_and_read(float *counts, float *seen) {
    atomicAdd(&counts[blockIdx.x], 1);
    __syncthreads();
    seen[blockIdx.x * blockDim.x + threadIdx.x] = counts[blockIdx.x];
}

SCENARIO(block_reads_its_own_float_sum) {
    Array<float> counts((size_t)BLOCKS), seen((size_t)BLOCKS * THREADS);
    count_and_read<<<BLOCKS, THREADS>>>(counts, seen);
    for (int block = 0; block < BLOCKS; block++)
        REQUIRE(seen.get(block * THREADS) == THREADS);
}
