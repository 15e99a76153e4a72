/* Launches, which are counted and skipped, and questions about kernels. */
#include "base/text.h"
#include "entry/sim/sim.h"
#include "ops/launch.h"

enum { THREADS_PER_PROCESSOR = 2048 };

/* Adds why no GPU would accept the launch, if none would. Returns CUDA's status. */
static cudaError_t check_shape(const sim_function *function, dim3 grid, dim3 block, size_t shared,
                               cuw_text *why) {
    size_t threads = cuw_bytes(cuw_bytes(block.x, block.y), block.z);
    if (!threads || threads > SIM_BLOCK_THREADS || block.z > SIM_BLOCK_DEPTH)
        cuw_text_add(why, "its block is (%u,%u,%u); a block has 1 to %d threads, and z up to %d",
                     block.x, block.y, block.z, SIM_BLOCK_THREADS, SIM_BLOCK_DEPTH);
    else if (grid.x - 1 >= INT32_MAX || grid.y - 1 >= SIM_GRID_HEIGHT ||
             grid.z - 1 >= SIM_GRID_HEIGHT)
        cuw_text_add(why, "its grid is (%u,%u,%u); x is 1 to %d, and y and z are 1 to %d", grid.x,
                     grid.y, grid.z, INT32_MAX, SIM_GRID_HEIGHT);
    else if (shared > (size_t)function->dynamic_shared_limit)
        cuw_text_add(why, "it asks for %zu bytes of dynamic shared memory, and its limit is %d",
                     shared, function->dynamic_shared_limit);
    else
        return cudaSuccess;
    /* CUDA 13 has stopped telling these apart. */
    return CUDART_VERSION >= 13000 || shared > (size_t)function->dynamic_shared_limit
               ? cudaErrorInvalidValue
               : cudaErrorInvalidConfiguration;
}

static cudaError_t launch(const void *stub, dim3 grid, dim3 block, size_t shared,
                          cudaStream_t stream) {
    const sim_function *function = sim_function_of(stub);
    char buffer[160];
    cuw_text why = cuw_text_over(buffer, sizeof buffer);
    SIM_BEGIN(call);
    call.result = (cuw_result)check_shape(function, grid, block, shared, &why);
    if (call.result)
        cuw_call_report(&call, &(cuw_report){CUW_CAUSE_BAD_LAUNCH, .name = function->kernel->symbol,
                                             .detail = buffer});
    else
        cuw_check_launch(&call, &(cuw_launch){function->kernel, .stream = sim_stream(stream)},
                         NULL);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                      size_t sharedMem, cudaStream_t stream) {
    return launch(func, gridDim, blockDim, sharedMem, stream);
}

/* CUDA 13's <<<>>> calls this twin, which the C header does not rename. */
#if CUW_PER_THREAD_
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif
PROVIDED __typeof__(cudaLaunchKernel) __cudaLaunchKernel;
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream) {
    return launch(kernel, grid, block, shared, stream);
}

PROVIDED cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim,
                                                 void **args, size_t sharedMem,
                                                 cudaStream_t stream) {
    return launch(func, gridDim, blockDim, sharedMem, stream);
}

PROVIDED cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func,
                                         void **args) {
    enum { COMPLETION_EVENT = 12 }; /* since CUDA 12.3; it too begins with its event */
    cudaError_t error =
        launch(func, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream);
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
        (struct cudaFuncAttributes){.maxThreadsPerBlock = SIM_BLOCK_THREADS,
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
    if (value < 0 || value > SIM_SHARED_BYTES_ON_REQUEST)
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
        *numBlocks = (int)cuw_min(32, THREADS_PER_PROCESSOR / (size_t)blockSize);
    return sim_answer(blockSize > 0 ? cudaSuccess : cudaErrorInvalidValue);
}

PROVIDED cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                  dynamicSMemSize, 0);
}
