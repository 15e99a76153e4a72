/* Prints the architectures of the device and of a kernel, and the size of the kernel's block. */
#include "runtime.h"

static __global__ void __block_size__((64, 1, 1)) describe(int *facts) {
#ifdef __CUDA_ARCH__
    if (!threadIdx.x) {
        facts[0] = __CUDA_ARCH__ / 10;
        facts[1] = blockDim.x;
    }
#endif
}

int main() {
    cudaDeviceProp device;
    MUST(cudaGetDeviceProperties(&device, 0));
    Array<int> facts = {0, 0};
    describe<<<1, 1>>>(facts);
    MUST(cudaGetLastError());
    printf("device %d%d, kernel %d, %d threads\n", device.major, device.minor, facts.get(0),
           facts.get(1));
}
