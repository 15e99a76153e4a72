/* Kernel launches, and queries about kernels. */
#include "entry/cudart/cudart.h"

static cudaError_t function_of(const void *host, CUfunction *function) {
    CUkernel unused;
    return rt_find_kernel(host, &unused, function);
}

/* The driver runs a kernel in its stream's context, whichever device that is on, but the runtime
 * allows only the current device. So for a stream on another device this passes the current
 * context's CUfunction and not the CUkernel, which makes the driver refuse the launch. */
static cudaError_t handle_for(const void *host, CUstream stream, CUfunction *handle) {
    CUkernel kernel;
    CUcontext own = NULL, current = NULL;
    int device = 0, streams_device = 0;
    TRY(rt_find_kernel(host, &kernel, handle));
    if (stream > CU_STREAM_PER_THREAD) {
        TRY(cuStreamGetCtx(stream, &own));
        TRY(cuCtxGetCurrent(&current));
    }
    if (own != current) {
        TRY(cuCtxGetDevice(&device));
        TRY(rt_stream_device(stream, &streams_device));
    }
    if (streams_device == device)
        *handle = (CUfunction)kernel;
    return cudaSuccess;
}

static CUlaunchConfig driver_config(const cudaLaunchConfig_t *given) {
    dim3 grid = given->gridDim, block = given->blockDim;
    return (CUlaunchConfig){grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            (unsigned)cuw_min(given->dynamicSmemBytes, UINT32_MAX),
                            rt_stream(given->stream),
                            (CUlaunchAttribute *)given->attrs,
                            given->numAttrs};
}

/* Before CUDA 13, an impossible grid or block size gave cudaErrorInvalidConfiguration. */
static cudaError_t launch_status(CUresult status, CUfunction handle, const CUlaunchConfig *config) {
    int limit;
    bool is_about_shape =
        CUDART_VERSION < 13000 && status == CUDA_ERROR_INVALID_VALUE &&
        !cuFuncGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, handle) &&
        config->sharedMemBytes <= (unsigned)limit;
    return is_about_shape ? cudaErrorInvalidConfiguration : STATUS(status);
}

static cudaError_t launch(const void *host, const cudaLaunchConfig_t *given, void **arguments,
                          bool is_cooperative) {
    CUlaunchConfig c = driver_config(given);
    CUfunction handle;
    TRY(handle_for(host, c.hStream, &handle));
    CUresult status =
        c.numAttrs ? cuLaunchKernelEx(&c, handle, arguments, NULL)
        : is_cooperative
            ? cuLaunchCooperativeKernel(handle, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX,
                                        c.blockDimY, c.blockDimZ, c.sharedMemBytes, c.hStream,
                                        arguments)
            : cuLaunchKernel(handle, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY,
                             c.blockDimZ, c.sharedMemBytes, c.hStream, arguments, NULL);
    return launch_status(status, handle, &c);
}

PROVIDE(cudaLaunchKernel)
(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
 cudaStream_t stream) {
    return launch(func, &(cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream}, args, false);
}

PROVIDE(cudaLaunchCooperativeKernel)
(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
 cudaStream_t stream) {
    return launch(func, &(cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream}, args, true);
}

PROVIDE(cudaLaunchKernelExC)(const cudaLaunchConfig_t *config, const void *func, void **args) {
    NEED(config);
    return launch(func, config, args, false);
}

PROVIDE(cudaGetFuncBySymbol)(cudaFunction_t *functionPtr, const void *symbolPtr) {
    NEED(functionPtr);
    return function_of(symbolPtr, functionPtr);
}

PROVIDE(cudaGetKernel)(cudaKernel_t *kernelPtr, const void *entryFuncAddr) {
    CUfunction unused;
    NEED(kernelPtr);
    return rt_find_kernel(entryFuncAddr, kernelPtr, &unused);
}

PROVIDE(cudaFuncGetAttributes)(struct cudaFuncAttributes *attr, const void *func) {
    int values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1];
    CUfunction function;
    NEED(attr);
    TRY(function_of(func, &function));
    for (unsigned i = 0; i < CUW_COUNT(values); i++)
        TRY(cuFuncGetAttribute(&values[i], (CUfunction_attribute)i, function));
#define VALUE(name) values[CU_FUNC_ATTRIBUTE_##name]
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)VALUE(SHARED_SIZE_BYTES),
        .constSizeBytes = (size_t)VALUE(CONST_SIZE_BYTES),
        .localSizeBytes = (size_t)VALUE(LOCAL_SIZE_BYTES),
        .maxThreadsPerBlock = VALUE(MAX_THREADS_PER_BLOCK),
        .numRegs = VALUE(NUM_REGS),
        .ptxVersion = VALUE(PTX_VERSION),
        .binaryVersion = VALUE(BINARY_VERSION),
        .cacheModeCA = VALUE(CACHE_MODE_CA),
        .maxDynamicSharedSizeBytes = VALUE(MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .preferredShmemCarveout = VALUE(PREFERRED_SHARED_MEMORY_CARVEOUT),
        .clusterDimMustBeSet = VALUE(CLUSTER_SIZE_MUST_BE_SET),
        .requiredClusterWidth = VALUE(REQUIRED_CLUSTER_WIDTH),
        .requiredClusterHeight = VALUE(REQUIRED_CLUSTER_HEIGHT),
        .requiredClusterDepth = VALUE(REQUIRED_CLUSTER_DEPTH),
        .clusterSchedulingPolicyPreference = VALUE(CLUSTER_SCHEDULING_POLICY_PREFERENCE),
        .nonPortableClusterSizeAllowed = VALUE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED)};
    return cudaSuccess;
}

PROVIDE(cudaFuncSetAttribute)(const void *func, enum cudaFuncAttribute attr, int value) {
    CUfunction function;
    TRY(function_of(func, &function));
    return STATUS(cuFuncSetAttribute(function, (CUfunction_attribute)attr, value));
}

#if CUDART_VERSION >= 12080
PROVIDE(cudaKernelSetAttributeForDevice)
(cudaKernel_t kernel, enum cudaFuncAttribute attr, int value, int device) {
    return STATUS(cuKernelSetAttribute((CUfunction_attribute)attr, value, kernel, device));
}
#endif

PROVIDE(cudaFuncSetCacheConfig)(const void *func, enum cudaFuncCache cacheConfig) {
    CUfunction function;
    TRY(function_of(func, &function));
    return STATUS(cuFuncSetCacheConfig(function, (CUfunc_cache)cacheConfig));
}

PROVIDE(cudaFuncSetSharedMemConfig)(const void *func, enum cudaSharedMemConfig config) {
    CUfunction function;
    TRY(function_of(func, &function));
    return STATUS(cuFuncSetSharedMemConfig(function, (CUsharedconfig)config));
}

PROVIDE(cudaFuncGetName)(const char **name, const void *func) {
    CUkernel kernel;
    TRY(rt_cudaGetKernel(&kernel, func));
    return STATUS(cuKernelGetName(name, kernel));
}

PROVIDE(cudaFuncGetParamInfo)
(const void *func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    CUkernel kernel;
    TRY(rt_cudaGetKernel(&kernel, func));
    return STATUS(cuKernelGetParamInfo(kernel, paramIndex, paramOffset, paramSize));
}

PROVIDE(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
(int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize, unsigned flags) {
    CUfunction function;
    TRY(function_of(func, &function));
    return STATUS(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        numBlocks, function, blockSize, dynamicSMemSize, flags));
}

PROVIDE(cudaOccupancyMaxActiveBlocksPerMultiprocessor)
(int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize) {
    return rt_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                     dynamicSMemSize, 0);
}

PROVIDE(cudaOccupancyAvailableDynamicSMemPerBlock)
(size_t *dynamicSmemSize, const void *func, int numBlocks, int blockSize) {
    CUfunction function;
    TRY(function_of(func, &function));
    return STATUS(
        cuOccupancyAvailableDynamicSMemPerBlock(dynamicSmemSize, function, numBlocks, blockSize));
}

static cudaError_t ask_about_clusters(__typeof__(cuOccupancyMaxActiveClusters) *ask, int *answer,
                                      const void *host, const cudaLaunchConfig_t *given) {
    CUfunction function;
    NEED(given);
    TRY(function_of(host, &function));
    CUlaunchConfig config = driver_config(given);
    return STATUS(ask(answer, function, &config));
}

PROVIDE(cudaOccupancyMaxActiveClusters)
(int *numClusters, const void *func, const cudaLaunchConfig_t *launchConfig) {
    return ask_about_clusters(cuOccupancyMaxActiveClusters, numClusters, func, launchConfig);
}

PROVIDE(cudaOccupancyMaxPotentialClusterSize)
(int *clusterSize, const void *func, const cudaLaunchConfig_t *launchConfig) {
    return ask_about_clusters(cuOccupancyMaxPotentialClusterSize, clusterSize, func, launchConfig);
}

/* The remaining functions are called by the code that nvcc generates for <<<>>>. No C header
 * declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

__typeof__(cudaLaunchKernel) rt___cudaLaunchKernel __attribute__((alias("rt_cudaLaunchKernel")));

/* The configurations form a stack, because evaluating a kernel's arguments may launch other
 * kernels. */
static _Thread_local struct configuration {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
} pushed[16];
static _Thread_local size_t depth;

CUW_SHARED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                                cudaStream_t stream) {
    pushed[depth++ % CUW_COUNT(pushed)] = (struct configuration){grid, block, shared, stream};
    return 0;
}

CUW_SHARED cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                                  cudaStream_t *stream) {
    struct configuration top = pushed[--depth % CUW_COUNT(pushed)];
    *grid = top.grid;
    *block = top.block;
    *shared = top.shared;
    *stream = top.stream;
    return cudaSuccess;
}

/* The caller only passes the result to __cudaLaunchKernel, so the host function can serve as the
 * handle. */
CUW_SHARED cudaError_t __cudaGetKernel(const void **kernel, const void *host) {
    *kernel = host;
    return cudaSuccess;
}
