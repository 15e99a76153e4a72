/* Launches, which are counted and skipped, and questions about kernels. */
#include "entry/sim/sim.h"
#include "ops/launch.h"

enum { MAX_THREADS = 1024, THREADS_PER_PROCESSOR = 2048 };

static cudaError_t launch(const void *function, dim3 grid, dim3 block, cudaStream_t stream) {
    size_t threads = cuw_bytes(cuw_bytes(block.x, block.y), block.z);
    if (!threads || threads > MAX_THREADS || !grid.x || !grid.y || !grid.z)
        return sim_answer(cudaErrorInvalidConfiguration);
    SIM_BEGIN(call);
    cuw_check_launch(&call,
                     &(cuw_launch){.name = sim_kernel_name(function), .stream = sim_stream(stream)},
                     NULL);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                      size_t sharedMem, cudaStream_t stream) {
    return launch(func, gridDim, blockDim, stream);
}

/* CUDA 13's <<<>>> calls this twin, which the C header does not rename. */
#if CUW_PER_THREAD_
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif
PROVIDED __typeof__(cudaLaunchKernel) __cudaLaunchKernel;
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream) {
    return launch(kernel, grid, block, stream);
}

PROVIDED cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim,
                                                 void **args, size_t sharedMem,
                                                 cudaStream_t stream) {
    return launch(func, gridDim, blockDim, stream);
}

PROVIDED cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func,
                                         void **args) {
    return launch(func, config->gridDim, config->blockDim, config->stream);
}

/* Thrust picks its tuning by the architecture that a kernel was built for. */
PROVIDED cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    *attr = (struct cudaFuncAttributes){.maxThreadsPerBlock = MAX_THREADS,
                                        .numRegs = 32,
                                        .ptxVersion = 90,
                                        .binaryVersion = 90,
                                        .maxDynamicSharedSizeBytes = 48 << 10};
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr,
                                          int value) {
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig) {
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize, unsigned flags) {
    if (blockSize > 0)
        *numBlocks = (int)cuw_min(32, THREADS_PER_PROCESSOR / (size_t)blockSize);
    return sim_answer(blockSize > 0 ? cudaSuccess : cudaErrorInvalidValue);
}

PROVIDED cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                  dynamicSMemSize, 0);
}
