/* Launches, and questions about kernels. */
#include "base/heap.h"
#include "entry/sim/captures.h"

static cudaError_t launch(sim_kernel_call kernel, void **arguments, cudaStream_t stream) {
    bool is_captured = sim_is_captured(sim_stream(stream));
    cudaError_t error = sim_kernel_pack(&kernel, arguments, is_captured);
    if (!error && is_captured)
        return sim_capture(sim_stream(stream),
                           (sim_work){cudaGraphNodeTypeKernel, .kernel = kernel});
    error = error ? error : sim_kernel_launch(&kernel, sim_stream(stream));
    cuw_heap_free(kernel.parameters);
    return error;
}

PROVIDED cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                      size_t sharedMem, cudaStream_t stream) {
    return launch((sim_kernel_call){func, gridDim, blockDim, sharedMem}, args, stream);
}

/* CUDA 13's <<<>>> calls this twin, which the C header does not rename. */
#if CUW_PER_THREAD_
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif
PROVIDED __typeof__(cudaLaunchKernel) __cudaLaunchKernel;
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream) {
    return launch((sim_kernel_call){kernel, grid, block, shared}, arguments, stream);
}

PROVIDED cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim,
                                                 void **args, size_t sharedMem,
                                                 cudaStream_t stream) {
    return launch((sim_kernel_call){func, gridDim, blockDim, sharedMem, true}, args, stream);
}

PROVIDED cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func,
                                         void **args) {
    enum { COMPLETION_EVENT = 12 }; /* since CUDA 12.3; it too begins with its event */
    sim_kernel_call kernel = {func, config->gridDim, config->blockDim, config->dynamicSmemBytes};
    for (const cudaLaunchAttribute *at = config->attrs; at < config->attrs + config->numAttrs; at++)
        kernel.is_cooperative |= at->id == cudaLaunchAttributeCooperative && at->val.cooperative;
    cudaError_t error = launch(kernel, args, config->stream);
    for (const cudaLaunchAttribute *at = config->attrs;
         !error && at < config->attrs + config->numAttrs; at++)
        if (at->id == cudaLaunchAttributeProgrammaticEvent || (int)at->id == COMPLETION_EVENT)
            error = sim_record_event(at->val.programmaticEvent.event, sim_stream(config->stream),
                                     false);
    return error;
}

/* Thrust picks its tuning by the architecture that a kernel was built for. */
PROVIDED cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    const sim_function *function = sim_function_of(func);
    *attr =
        (struct cudaFuncAttributes){.maxThreadsPerBlock = (int)function->most_threads,
                                    .sharedSizeBytes = function->shared_bytes,
                                    .localSizeBytes = function->local_bytes,
                                    .numRegs = 32,
                                    .ptxVersion = function->architecture,
                                    .binaryVersion = SIM_ARCHITECTURE,
                                    .maxDynamicSharedSizeBytes = function->dynamic_shared_limit};
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr,
                                          int value) {
    if (attr != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return sim_answer(cudaSuccess);
    if (value < 0 ||
        (size_t)value + sim_function_of(func)->shared_bytes > SIM_SHARED_BYTES_ON_REQUEST)
        return sim_answer(cudaErrorInvalidValue);
    sim_function_of(func)->dynamic_shared_limit = value;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig) {
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize, unsigned flags) {
    if (blockSize > 0)
        *numBlocks = (int)sim_blocks_to_a_processor(sim_function_of(func), (size_t)blockSize,
                                                    dynamicSMemSize);
    return sim_answer(blockSize > 0 ? cudaSuccess : cudaErrorInvalidValue);
}

PROVIDED cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                  dynamicSMemSize, 0);
}
