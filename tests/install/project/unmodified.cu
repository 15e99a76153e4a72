/* Plain CUDA that leaks a block, unless its argument is "free;all". */
#include <cstring>

__global__ void clear(float *values) {
    values[threadIdx.x] = 0;
}

int main(int argc, char **argv) {
    float *pressure;
    cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, 0) || cudaMalloc(&pressure, 32 * sizeof(float)))
        return 1;
    clear<<<1, 32>>>(pressure);
    if (argc == 2 && !strcmp(argv[1], "free;all"))
        cudaFree(pressure);
    return cudaDeviceSynchronize();
}
