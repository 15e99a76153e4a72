/* The device code that modules.c loads. With SPLIT, another unit defines `scaled`. */
extern "C" {
#ifndef SPLIT
__device__ int factor = 2;

__device__ __noinline__ int scaled(int value) {
    return value * factor;
}
#else
__device__ int scaled(int value);
#endif

__global__ void fill(int *values) {
    values[threadIdx.x] = scaled((int)threadIdx.x); /* at: fill */
}
}
