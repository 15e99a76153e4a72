/* Accesses whose bounds are known only when they are made. */
#include "../runtime.h"

static __device__ __noinline__ void bump(int *bins, int bin) {
    bins[bin] += 1; /* at: callee_leaves_a_shared_array */
}

static __global__ void fill_histograms(int *out, int plain_shift, int atomic_shift) {
    __shared__ int first[32], second[32], third[32];
    int own = threadIdx.x;
    first[own] = second[own] = third[own] = 0;
    __syncthreads();
    bump(first, own), bump(third, own);
    __syncthreads();
    bump(second, own + plain_shift);
    __syncthreads();
    atomicAdd(&second[own + atomic_shift], 1); /* at: atomic_leaves_a_shared_array */
    __syncthreads();
    out[own] = first[own] + second[own] + third[own];
}

SCENARIO(callee_leaves_a_shared_array) {
    Array<int> out(32);
    fill_histograms<<<1, 32>>>(out, bug ? -1 : 0, 0);
    REQUIRE(bug || out.get(0) == 4);
}

SCENARIO(atomic_leaves_a_shared_array) {
    Array<int> out(32);
    fill_histograms<<<1, 32>>>(out, 0, bug);
}

static __global__ void write_to_the_heap(int steps, int words, int last_live_step) {
    volatile int *block = (int *)malloc(words * sizeof(int)), *next = nullptr;
#pragma unroll 1
    for (int i = 0; i < steps; i++) {
        block[i] = i; /* at: heap_block_is_freed_in_the_loop, at: heap_block_is_too_short */
        if (i == last_live_step) {
            free((void *)block);
            next = (int *)malloc(words * sizeof(int));
        }
    }
    free((void *)next);
}

SCENARIO(heap_block_is_freed_in_the_loop) {
    write_to_the_heap<<<1, 1>>>(4, 4, bug ? 1 : 3);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(heap_block_is_too_short) {
    write_to_the_heap<<<1, 1>>>(129, 129 - bug, 128);
    MUST(cudaDeviceSynchronize());
}
