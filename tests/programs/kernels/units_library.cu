#include "units.cuh"
#include <cuda/atomic>
#include <stdio.h>

__device__ int table[8];
__constant__ int weights[4] = {1, 2, 3, 4};
static __device__ int private_value = 5;

__device__ __noinline__ void put(int *values, long index, int value) {
    values[index] = value; /* at: put */
}

__device__ int get(const int *values, long index) {
    return values[index]; /* at: get */
}

__device__ void relay(int *values, long index) {
    put(values + index, 0, 1);
}

__device__ void put_last(Slice slice) {
    put(slice.values, slice.length - 1, 1);
}

__device__ int *allocate(int count) {
    return new int[count]();
}

__device__ void release(int *values) {
    delete[] values; /* at: release */
}

struct Square : Shape {
    __device__ int corners() const override { return 4; }
};

__device__ Shape *make_square() {
    return new Square;
}

__device__ int twice_private() {
    printf("library %d\n", private_value);
    return 2 * private_value;
}

__device__ char load_atomically(char *byte) {
    return cuda::atomic_ref<char, cuda::thread_scope_device>(*byte).load();
}

void set_to_one_in_the_library(int *value) {
    set_to_one<<<1, 1>>>(value);
}
