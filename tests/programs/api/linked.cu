/* Compiled twice for -rdc: with SECOND as a library, and without as its user. It uses managed
 * memory. */
#include <cuda_runtime.h>

extern __device__ int scale;
__device__ int scaled(const int *values, int index);

#ifdef SECOND
__device__ int scale = 3;

__device__ int scaled(const int *values, int index) {
    __shared__ int factor;
    factor = scale;
    return factor * values[index];
}
#else
__managed__ int result = 100;

static __global__ void apply(const int *values, int index) {
    result += scaled(values, index) + scale;
}

int main(int argc, char **) {
    int *values;
    cudaMallocManaged(&values, 2 * sizeof *values);
    values[1] = 7;
    result++;
    apply<<<1, 1>>>(values, argc);
    return cudaFree(values) || result != 125;
}
#endif
