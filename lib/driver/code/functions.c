/* The attributes of kernels, and how many of their blocks a multiprocessor holds. */
#include "driver/code/code.h"

enum { WARP = 32 };

static size_t limit(CUdevice_attribute attribute) {
    return (size_t)sim_attribute(attribute);
}

CUresult sim_function_find(CUfunction handle, sim_function **function) {
    sim_kernel *kernel = cuw_sim_handles_find(CUW_SIM_KERNEL, (uintptr_t)handle);
    cuw_handle_facts ending;
    /* An unloaded kernel is refused as a kernel, and not as an unknown function. */
    if (!kernel && cuw_sim_handles_ended(CUW_SIM_KERNEL, (uintptr_t)handle, &ending))
        TRY(SIM_FIND(KERNEL, handle, &kernel));
    return kernel ? sim_kernel_function(kernel, function) : SIM_FIND(FUNCTION, handle, function);
}

/* Without machine code the register count is unknown. The default of 32 restricts no launch. */
static unsigned registers_of(const sim_function *function) {
    return function->kernel->traits.registers ? function->kernel->traits.registers : 32;
}

/* A multiprocessor has four register files, and a warp allocates registers in units of 256. */
static size_t warps_by_registers(const sim_function *function) {
    enum { FILES = 4, UNIT = 256 };
    return FILES * (limit(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR) / FILES /
                    cuw_round_up((size_t)registers_of(function) * WARP, UNIT));
}

size_t sim_most_threads(const sim_function *function) {
    size_t bound = function->kernel->traits.most_threads;
    return cuw_min(bound ? bound : SIZE_MAX,
                   cuw_min(limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                           WARP * warps_by_registers(function)));
}

size_t sim_blocks_per_multiprocessor(const sim_function *function, size_t threads, size_t shared) {
    enum { SHARED_UNIT = 128 };
    if (threads > limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
        shared > (size_t)function->settings[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES])
        return 0;
    size_t warps = cuw_min(limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / WARP,
                           warps_by_registers(function));
    size_t bytes = cuw_round_up(
        shared + function->kernel->traits.shared_bytes + CUW_RESERVED_SHARED_BYTES, SHARED_UNIT);
    return cuw_min(cuw_min(limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                           warps / (cuw_round_up(threads, WARP) / WARP)),
                   limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / bytes);
}

size_t sim_largest_cluster(const sim_function *function) {
    return function->settings[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] ? 16 : 8;
}

/* Thrust picks its tuning by the architecture that a kernel was built for. */
static int built_for(const sim_library *library) {
    return library->program ? cuw_program_architecture(library->program)
           : library->cubin ? library->cubin->architecture
                            : sim_architecture();
}

static int attribute_of(const sim_function *function, CUfunction_attribute attribute) {
    const sim_kernel *kernel = function->kernel;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return (int)sim_most_threads(function);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return (int)kernel->traits.shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return (int)sim_library_constant_bytes(kernel->library);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return (int)kernel->traits.local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return (int)registers_of(function);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return built_for(kernel->library);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return sim_architecture();
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
        return kernel->traits.required_cluster[0] && !kernel->traits.blocks_are_clusters;
    default:
        return function->settings[attribute];
    }
}

PROVIDE(cuFuncGetAttribute)(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    sim_function *function;
    TRY(sim_function_find(hfunc, &function));
    NEED(pi && attrib < CU_FUNC_ATTRIBUTE_MAX);
    *pi = attribute_of(function, attrib);
    return CUDA_SUCCESS;
}

PROVIDE(cuFuncSetAttribute)(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    sim_function *function;
    TRY(sim_function_find(hfunc, &function));
    const cuw_cubin_kernel *traits = &function->kernel->traits;
    NEED(attrib >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
         attrib < CU_FUNC_ATTRIBUTE_MAX && attrib != CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        NEED(value >= 0 && (size_t)value + traits->shared_bytes <=
                               limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
    if (attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        NEED(value >= -1 && value <= 100);
    function->settings[attrib] = value;
    return CUDA_SUCCESS;
}

/* Makes a context of the device current for this call: the current context if it is on that device,
 * and otherwise the primary one. A kernel's attributes on a device are those of its function in
 * that context. */
static CUresult visit_device(CUdevice device) {
    TRY(sim_check_device(device));
    if (!cuw_sim_current || cuw_sim_device() != device)
        sim_use_context_for_call(cuw_sim_primary(device));
    cuw_sim_context_ensure();
    return CUDA_SUCCESS;
}

PROVIDE(cuKernelGetAttribute)(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev) {
    TRY(visit_device(dev));
    return sim_cuFuncGetAttribute(pi, attrib, (CUfunction)kernel);
}

PROVIDE(cuKernelSetAttribute)(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev) {
    sim_function *function;
    TRY(visit_device(dev));
    TRY(sim_cuFuncSetAttribute((CUfunction)kernel, attrib, val));
    TRY(sim_function_find((CUfunction)kernel, &function));
    function->kernel->settings[dev][attrib] = val;
    function->kernel->are_set[dev] |= 1U << attrib;
    for (sim_function *other = function->kernel->functions; other; other = other->next)
        if (other->object.context->device == dev)
            other->settings[attrib] = val;
    return CUDA_SUCCESS;
}

/* This call and its aliases only validate the handle. */
PROVIDE(cuFuncLoad)(CUfunction function) {
    sim_function *found;
    return sim_function_find(function, &found);
}
ALIAS(cuFuncSetCacheConfig, cuFuncLoad);
ALIAS(cuFuncSetSharedMemConfig, cuFuncLoad);
/* These two affect only the launch calls from before CUDA 4, but PyCUDA calls them anyway. */
ALIAS(cuFuncSetBlockShape, cuFuncLoad);
ALIAS(cuFuncSetSharedSize, cuFuncLoad);

PROVIDE(cuKernelSetCacheConfig)(CUkernel kernel, CUfunc_cache config, CUdevice dev) {
    TRY(visit_device(dev));
    return sim_cuFuncLoad((CUfunction)kernel);
}

PROVIDE(cuFuncIsLoaded)(CUfunctionLoadingState *state, CUfunction function) {
    NEED(state);
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    return sim_cuFuncLoad(function);
}

PROVIDE(cuFuncGetModule)(CUmodule *hmod, CUfunction hfunc) {
    const sim_function *function;
    TRY(SIM_FIND(FUNCTION, hfunc, &function));
    NEED(hmod);
    *hmod = sim_handle(function->module);
    return CUDA_SUCCESS;
}

PROVIDE(cuKernelGetName)(const char **name, CUkernel hfunc) {
    const sim_kernel *kernel;
    TRY(SIM_FIND(KERNEL, hfunc, &kernel));
    NEED(name);
    *name = kernel->traits.name;
    return CUDA_SUCCESS;
}

PROVIDE(cuFuncGetName)(const char **name, CUfunction hfunc) {
    const sim_function *function;
    TRY(SIM_FIND(FUNCTION, hfunc, &function));
    return sim_cuKernelGetName(name, sim_handle(function->kernel));
}

PROVIDE(cuKernelGetParamInfo)
(CUkernel kernel, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    const sim_kernel *found;
    TRY(SIM_FIND(KERNEL, kernel, &found));
    NEED(paramOffset && paramIndex < found->traits.parameter_count);
    *paramOffset = found->traits.parameters[paramIndex].offset;
    GIVE(paramSize, found->traits.parameters[paramIndex].bytes);
    return CUDA_SUCCESS;
}

PROVIDE(cuFuncGetParamInfo)
(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    const sim_function *function;
    TRY(SIM_FIND(FUNCTION, func, &function));
    return sim_cuKernelGetParamInfo(sim_handle(function->kernel), paramIndex, paramOffset,
                                    paramSize);
}

PROVIDE(cuOccupancyMaxActiveBlocksPerMultiprocessor)
(int *numBlocks, CUfunction func, int blockSize, size_t dynamicSMemSize) {
    sim_function *function;
    TRY(sim_function_find(func, &function));
    NEED(numBlocks && blockSize > 0);
    *numBlocks = (int)sim_blocks_per_multiprocessor(function, (size_t)blockSize, dynamicSMemSize);
    return CUDA_SUCCESS;
}
ALIAS(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      cuOccupancyMaxActiveBlocksPerMultiprocessor);

/* Returns the largest of the block sizes that keep the most threads on a multiprocessor. The
 * program's callback for the size of shared memory runs under the lock, so it must not call
 * CUDA. */
PROVIDE(cuOccupancyMaxPotentialBlockSize)
(int *minGridSize, int *blockSize, CUfunction func, CUoccupancyB2DSize blockSizeToDynamicSMemSize,
 size_t dynamicSMemSize, int blockSizeLimit) {
    sim_function *function;
    size_t best_threads = 0, best_blocks = 0;
    TRY(sim_function_find(func, &function));
    NEED(minGridSize && blockSize && blockSizeLimit >= 0);
    size_t most =
        cuw_min(sim_most_threads(function), blockSizeLimit ? (size_t)blockSizeLimit : SIZE_MAX);
    for (size_t threads = most; threads; threads = cuw_round_up(threads, WARP) - WARP) {
        size_t blocks = sim_blocks_per_multiprocessor(function, threads,
                                                      blockSizeToDynamicSMemSize
                                                          ? blockSizeToDynamicSMemSize((int)threads)
                                                          : dynamicSMemSize);
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    *minGridSize = (int)(best_blocks * limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    *blockSize = (int)best_threads;
    return CUDA_SUCCESS;
}
ALIAS(cuOccupancyMaxPotentialBlockSizeWithFlags, cuOccupancyMaxPotentialBlockSize);

PROVIDE(cuOccupancyAvailableDynamicSMemPerBlock)
(size_t *dynamicSmemSize, CUfunction func, int numBlocks, int blockSize) {
    enum { SHARED_UNIT = 128 };
    sim_function *function;
    TRY(sim_function_find(func, &function));
    NEED(dynamicSmemSize && numBlocks > 0 && blockSize > 0 &&
         sim_blocks_per_multiprocessor(function, (size_t)blockSize, 0) >= (size_t)numBlocks);
    size_t share = cuw_round_down(limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
                                      (size_t)numBlocks,
                                  SHARED_UNIT);
    *dynamicSmemSize =
        cuw_min(share - CUW_RESERVED_SHARED_BYTES - function->kernel->traits.shared_bytes,
                (size_t)function->settings[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]);
    return CUDA_SUCCESS;
}

PROVIDE(cuOccupancyMaxPotentialClusterSize)
(int *clusterSize, CUfunction func, const CUlaunchConfig *config) {
    sim_function *function;
    TRY(sim_function_find(func, &function));
    NEED(clusterSize && config);
    const unsigned *fixed = function->kernel->traits.required_cluster;
    *clusterSize =
        (int)(*fixed ? (size_t)fixed[0] * fixed[1] * fixed[2] : sim_largest_cluster(function));
    return CUDA_SUCCESS;
}
