/* The calls that launch kernels. They check the dimensions as a GPU does, copy the arguments, and
 * queue or capture the launch. */
#include "base/kernel_mode.h"
#include "base/process.h"
#include "device/sim/kernels/kernels.h"
#include "driver/code/code.h"
#include "driver/graphs/captures.h"

#define SHAPE "(%u,%u,%u)"
#define AXES(shape) (shape)[0], (shape)[1], (shape)[2]
#define REFUSE(launch, status, ...)                                                          \
    sim_refuse_in_words(                                                                     \
        status,                                                                              \
        (cuw_report){CUW_CAUSE_BAD_LAUNCH, .name = (launch)->function->kernel->traits.name}, \
        __VA_ARGS__)

static size_t volume(const unsigned shape[3]) {
    return cuw_bytes(cuw_bytes(shape[0], shape[1]), shape[2]);
}

static bool are_equal(const unsigned a[3], const unsigned b[3]) {
    return !memcmp(a, b, 3 * sizeof *a);
}

/* Whether each dimension is from 1 to its limit. The attributes for the x, y and z limits are
 * consecutive. */
static bool is_within(const unsigned shape[3], CUdevice_attribute first_limit) {
    for (unsigned axis = 0; axis < 3; axis++)
        if (shape[axis] - 1 >= (unsigned)sim_attribute(first_limit + axis))
            return false;
    return true;
}

static CUresult settle_block(sim_launch *launch) {
    const cuw_cubin_kernel *traits = &launch->function->kernel->traits;
    size_t threads = volume(launch->block);
    if (*traits->required_block && threads != 1 &&
        !are_equal(launch->block, traits->required_block))
        return REFUSE(launch, CUDA_ERROR_INVALID_VALUE,
                      "its block is " SHAPE ", and the kernel requires " SHAPE, AXES(launch->block),
                      AXES(traits->required_block));
    if (*traits->required_block)
        memcpy(launch->block, traits->required_block, sizeof launch->block);
    size_t most = (size_t)sim_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    most = traits->most_threads ? cuw_min(traits->most_threads, most) : most;
    if (threads > most || !is_within(launch->block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X))
        return REFUSE(launch, CUDA_ERROR_INVALID_VALUE,
                      "its block is " SHAPE "; a block has 1 to %zu threads, and z up to %d",
                      AXES(launch->block), most,
                      sim_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
    if (threads > sim_most_threads(launch->function))
        return REFUSE(launch, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                      "its block has %zu threads, and with %u registers each there is room for %zu",
                      threads, traits->registers, sim_most_threads(launch->function));
    return CUDA_SUCCESS;
}

static CUresult settle_cluster(sim_launch *launch) {
    unsigned required[3];
    memcpy(required, &launch->function->settings[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH],
           sizeof required);
    if (*required && volume(launch->cluster) && !are_equal(launch->cluster, required))
        return REFUSE(launch, CUDA_ERROR_INVALID_CLUSTER_SIZE,
                      "its cluster is " SHAPE ", and the kernel requires " SHAPE,
                      AXES(launch->cluster), AXES(required));
    if (*required)
        memcpy(launch->cluster, required, sizeof required);
    if (!launch->cluster[0] && !launch->cluster[1] && !launch->cluster[2])
        return CUDA_SUCCESS;
    if (volume(launch->cluster) - 1 >= sim_largest_cluster(launch->function))
        return REFUSE(launch, CUDA_ERROR_INVALID_CLUSTER_SIZE,
                      "its cluster is " SHAPE "; a cluster of this kernel has 1 to %zu blocks",
                      AXES(launch->cluster), sim_largest_cluster(launch->function));
    for (int axis = 0; axis < 3; axis++) {
        if (launch->function->kernel->traits.blocks_are_clusters)
            launch->grid[axis] =
                (unsigned)cuw_min((size_t)launch->grid[axis] * launch->cluster[axis], UINT32_MAX);
        if (launch->grid[axis] % launch->cluster[axis])
            return REFUSE(launch, CUDA_ERROR_INVALID_CLUSTER_SIZE,
                          "its grid " SHAPE " is no multiple of its cluster " SHAPE,
                          AXES(launch->grid), AXES(launch->cluster));
    }
    return CUDA_SUCCESS;
}

/* Applies the block and cluster dimensions that the kernel requires, and refuses a launch that no
 * GPU would run. */
static CUresult settle_shape(sim_launch *launch) {
    int shared_limit = launch->function->settings[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    TRY(settle_block(launch));
    TRY(settle_cluster(launch));
    if (!is_within(launch->grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X))
        return REFUSE(launch, CUDA_ERROR_INVALID_VALUE,
                      "its grid is " SHAPE "; x is 1 to %d, and y and z are 1 to %d",
                      AXES(launch->grid), sim_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                      sim_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y));
    /* A graph node was checked against the limit that its kernel had when the node was created. */
    if (launch->shared > (unsigned)shared_limit && !cuw_sim_runs_node)
        return REFUSE(launch, CUDA_ERROR_INVALID_VALUE,
                      "it asks for %u bytes of dynamic shared memory, and its limit is %d",
                      launch->shared, shared_limit);
    if (launch->is_cooperative &&
        volume(launch->grid) > (size_t)sim_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                                   sim_blocks_per_multiprocessor(
                                       launch->function, volume(launch->block), launch->shared))
        return REFUSE(launch, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                      "it is cooperative, and its blocks do not all fit on the device at once");
    return CUDA_SUCCESS;
}

/* `extra` holds all arguments as one buffer. */
static CUresult copy_buffer(sim_launch *launch, void *const *extra) {
    const cuw_cubin_kernel *traits = &launch->function->kernel->traits;
    const void *buffer = NULL;
    size_t bytes = 0;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            bytes = *(const size_t *)extra[1];
    if (!buffer || bytes < traits->parameter_bytes)
        return REFUSE(launch, CUDA_ERROR_INVALID_VALUE,
                      "it is given %zu bytes of arguments, and takes %zu", buffer ? bytes : 0,
                      traits->parameter_bytes);
    memcpy(launch->parameters, buffer, traits->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult copy_arguments(sim_launch *launch, void **values, void **extra) {
    const cuw_cubin_kernel *traits = &launch->function->kernel->traits;
    NEED(!values || !extra);
    if (!values && traits->parameter_count)
        return copy_buffer(launch, extra);
    for (size_t i = 0; i < traits->parameter_count; i++) {
        NEED(values[i]);
        memcpy((char *)launch->parameters + traits->parameters[i].offset, values[i],
               traits->parameters[i].bytes);
    }
    return CUDA_SUCCESS;
}

CUresult sim_launch_pack(sim_launch *launch, void **values, void **extra) {
    const sim_kernel *kernel = launch->function->kernel;
    launch->handle = sim_handle(launch->function);
    sim_launch settled = *launch;
    TRY(settle_shape(&settled));
    if (cuw_mode()->runs_kernels && !kernel->code)
        return sim_refuse_without_ptx(kernel->library, kernel->traits.name);
    if (!(launch->parameters = cuw_heap_alloc(kernel->traits.parameter_bytes + 1)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult status = copy_arguments(launch, values, extra);
    if (status)
        cuw_heap_free(launch->parameters);
    return status;
}

static CUresult enqueue(sim_launch launch, CUstream stream) {
    sim_module *module = launch.function->module;
    TRY(settle_shape(&launch));
    TRY(sim_module_prepare(module));
    sim_limit_fit_stack(launch.function->kernel->traits.local_bytes);
    cuw_execution execution = {launch.function->kernel->code,
                               {AXES(launch.grid)},
                               {AXES(launch.block)},
                               launch.shared,
                               launch.parameters,
                               module->addresses,
                               .stack_limit = cuw_max(sim_limit(CU_LIMIT_STACK_SIZE), 1),
                               .cluster = {AXES(launch.cluster)}};
    sim_unlock();
    cuw_result status = cuw_sim_launch(stream, &execution, launch.is_cooperative);
    sim_lock();
    return (CUresult)status;
}

static CUresult check_same_context(const sim_launch *launch) {
    const cuw_sim_context *own = launch->function->object.context;
    if (own == cuw_sim_current)
        return CUDA_SUCCESS;
    return own->device == cuw_sim_device()
               ? REFUSE(launch, CUDA_ERROR_INVALID_HANDLE, "its stream belongs to another context")
               : REFUSE(launch, CUDA_ERROR_INVALID_HANDLE,
                        "it is launched for device %d, and its stream belongs to device %d",
                        own->device, cuw_sim_device());
}

static CUresult launch_in(CUstream stream, CUfunction handle, sim_launch launch, void **values,
                          void **extra) {
    TRY(sim_enter_stream(&stream));
    TRY(sim_function_find(handle, &launch.function));
    TRY(check_same_context(&launch));
    TRY(sim_launch_pack(&launch, values, extra));
    if (sim_is_captured(stream))
        return sim_capture(stream, (sim_work){CU_GRAPH_NODE_TYPE_KERNEL, .kernel = launch});
    CUresult status = cuw_mode()->runs_kernels ? enqueue(launch, stream) : CUDA_SUCCESS;
    cuw_heap_free(launch.parameters);
    return status || !cuw_launches_block ? status : sim_await(cuw_queues_of_stream(stream));
}

PROVIDE(cuLaunchKernel)
(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
 unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
 void **kernelParams, void **extra) {
    sim_launch launch = {.grid = {gridDimX, gridDimY, gridDimZ},
                         {blockDimX, blockDimY, blockDimZ},
                         .shared = sharedMemBytes};
    return launch_in(hStream, f, launch, kernelParams, extra);
}

PROVIDE(cuLaunchCooperativeKernel)
(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
 unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
 void **kernelParams) {
    sim_launch launch = {.grid = {gridDimX, gridDimY, gridDimZ},
                         {blockDimX, blockDimY, blockDimZ},
                         .shared = sharedMemBytes,
                         .is_cooperative = true};
    return launch_in(hStream, f, launch, kernelParams, NULL);
}

void sim_launch_apply(sim_launch *launch, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value) {
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        launch->is_cooperative = value->cooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(launch->cluster, &value->clusterDim, sizeof launch->cluster);
}

static sim_launch launch_of(const CUlaunchConfig *config) {
    sim_launch launch = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                         {config->blockDimX, config->blockDimY, config->blockDimZ},
                         .shared = config->sharedMemBytes};
    for (unsigned i = 0; i < config->numAttrs; i++)
        sim_launch_apply(&launch, config->attrs[i].id, &config->attrs[i].value);
    return launch;
}

/* A GPU may trigger a programmatic or launch completion event while the kernel runs. Here such an
 * event is recorded after the kernel. */
PROVIDE(cuLaunchKernelEx)
(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra) {
    NEED(config && (config->attrs || !config->numAttrs));
    TRY(launch_in(config->hStream, f, launch_of(config), kernelParams, extra));
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *at = &config->attrs[i];
        if (at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
            at->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            TRY(sim_cuEventRecord(at->value.programmaticEvent.event, config->hStream));
    }
    return CUDA_SUCCESS;
}

PROVIDE(cuOccupancyMaxActiveClusters)
(int *numClusters, CUfunction func, const CUlaunchConfig *config) {
    NEED(numClusters && config && (config->attrs || !config->numAttrs));
    sim_launch launch = launch_of(config);
    TRY(sim_function_find(func, &launch.function));
    TRY(settle_block(&launch));
    TRY(settle_cluster(&launch));
    NEED(volume(launch.cluster));
    *numClusters =
        (int)((size_t)sim_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) /
              volume(launch.cluster) *
              sim_blocks_per_multiprocessor(launch.function, volume(launch.block), launch.shared));
    return CUDA_SUCCESS;
}
