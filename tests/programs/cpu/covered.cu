/* Kernels whose lines run a known number of times. Each "runs:" comment gives that number for one
 * run of the program with the argument "ok". */
#include "../cpu/.././runtime.h" /* Its path must lose these dots. */
#include <thrust/device_ptr.h>
#include <thrust/fill.h>

static __device__ void add_one(int *to) {
    atomicAdd(to, 1); /* runs: 1100 */
}

static __global__ void branch(int *out, int few, int turns, bool takes_other_way) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    add_one(&out[i]); /* runs: 1000 */
    if (i >= few)
        return;
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++)
        add_one(&out[i]); /* runs: 100 */
    if (takes_other_way)
        atomicSub(&out[i], 2); /* runs: 0 */
}

__global__ void never_launched(int *out) {
    *out = 7; /* runs: 0 */
}

SCENARIO(some_lines_run) {
    Array<int> out((size_t)1000);
    thrust::fill_n(thrust::device_pointer_cast(out.at), 1000, 0);
    branch<<<10, 100>>>(out, 20, 5, bug);
    MUST(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
