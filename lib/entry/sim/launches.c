/* Checks and queues launches. */
#include "base/heap.h"
#include "base/options.h"
#include "device/sim/kernels.h"
#include "entry/sim/programs.h"
#include "entry/sim/sim.h"
#include "ops/launch.h"

size_t sim_blocks_to_a_processor(const sim_function *function, size_t threads, size_t shared) {
    enum { MOST_BLOCKS = 32, THREADS = 2048, WARP = 32, SHARED_BYTES = 228 << 10 };
    size_t needed = cuw_add(shared, function->shared_bytes + CUW_RESERVED_SHARED_BYTES);
    return threads > function->most_threads
               ? 0
               : cuw_min(cuw_min(MOST_BLOCKS, THREADS / cuw_round_up(threads, WARP)),
                         SHARED_BYTES / needed);
}

/* Adds why no GPU would accept the launch, if none would. Returns CUDA's status. */
static cudaError_t check_shape(const sim_function *function, const sim_kernel_call *kernel,
                               cuw_text *why) {
    dim3 grid = kernel->grid, block = kernel->block;
    size_t threads = cuw_bytes(cuw_bytes(block.x, block.y), block.z);
    /* CUDA 13 has stopped telling the first two from the third. */
    cudaError_t status =
        CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
    if (!threads || threads > function->most_threads || block.z > SIM_BLOCK_DEPTH) {
        cuw_text_add(why, "its block is (%u,%u,%u); a block has 1 to %zu threads, and z up to %d",
                     block.x, block.y, block.z, function->most_threads, SIM_BLOCK_DEPTH);
    } else if (grid.x - 1 >= INT32_MAX || grid.y - 1 >= SIM_GRID_HEIGHT ||
               grid.z - 1 >= SIM_GRID_HEIGHT) {
        cuw_text_add(why, "its grid is (%u,%u,%u); x is 1 to %d, and y and z are 1 to %d", grid.x,
                     grid.y, grid.z, INT32_MAX, SIM_GRID_HEIGHT);
    } else if (kernel->shared > (size_t)function->dynamic_shared_limit) {
        cuw_text_add(why, "it asks for %zu bytes of dynamic shared memory, and its limit is %d",
                     kernel->shared, function->dynamic_shared_limit);
        status = cudaErrorInvalidValue;
    } else if (kernel->is_cooperative &&
               (size_t)grid.x * grid.y * grid.z >
                   SIM_PROCESSORS * sim_blocks_to_a_processor(function, threads, kernel->shared)) {
        cuw_text_add(why, "it is cooperative, and its blocks do not all fit on the device at once");
        status = cudaErrorCooperativeLaunchTooLarge;
    }
    return why->length ? status : cudaSuccess;
}

static cuw_result copy_arguments(sim_kernel_call *kernel, const cuw_program_kernel *code,
                                 void **arguments) {
    if (code->parameter_count && !arguments)
        return CUW_RESULT_INVALID_VALUE;
    kernel->parameter_bytes = code->parameter_bytes;
    if (!(kernel->parameters = cuw_heap_alloc(code->parameter_bytes + 1)))
        return CUW_RESULT_NO_MEMORY;
    for (size_t i = 0; i < code->parameter_count; i++)
        memcpy((char *)kernel->parameters + code->parameters[i].offset, arguments[i],
               code->parameters[i].bytes);
    return CUW_RESULT_OK;
}

void sim_report_no_code(cuw_call *call, const sim_module *module, const char *name) {
    bool has_cause = module && *module->error;
    cuw_call_report(call, &(cuw_report){has_cause ? CUW_CAUSE_BAD_PTX : CUW_CAUSE_NO_PTX,
                                        .name = name, .detail = has_cause ? module->error : ""});
    call->result = cudaErrorNoKernelImageForDevice;
}

cudaError_t sim_kernel_pack(sim_kernel_call *kernel, void **arguments, bool is_node) {
    const sim_function *function = sim_function_of(kernel->stub);
    char buffer[160];
    cuw_text why = cuw_text_over(buffer, sizeof buffer);
    SIM_BEGIN(call);
    call.name = "launch";
    kernel->made_at = is_node ? cuw_call_stack(&call) : NULL;
    if ((call.result = (cuw_result)check_shape(function, kernel, &why)))
        cuw_call_report(&call, &(cuw_report){CUW_CAUSE_BAD_LAUNCH, .name = function->kernel->symbol,
                                             .detail = buffer});
    else if (function->code)
        call.result = copy_arguments(kernel, function->code, arguments);
    else if (cuw_options.cpu)
        sim_report_no_code(&call, function->module, function->kernel->symbol);
    return sim_end(&call);
}

typedef struct {
    cuw_execution execution;
    cuw_stream stream;
    bool is_cooperative;
} real_launch;

static cuw_result enqueue(const void *data) {
    const real_launch *launch = data;
    return launch->execution.observer
               ? cuw_sim_launch(launch->stream, &launch->execution, launch->is_cooperative)
               : CUW_RESULT_NO_MEMORY;
}

static void launch_on_cpu(cuw_call *call, const sim_function *function,
                          const sim_kernel_call *kernel, cuw_stream stream) {
    real_launch real = {{function->code,
                         {kernel->grid.x, kernel->grid.y, kernel->grid.z},
                         {kernel->block.x, kernel->block.y, kernel->block.z},
                         kernel->shared,
                         kernel->parameters,
                         sim_module_variables(function->module)},
                        stream,
                        kernel->is_cooperative};
    const void **values = cuw_heap_alloc((function->code->parameter_count + 1) * sizeof *values);
    for (size_t i = 0; values && i < function->code->parameter_count; i++)
        values[i] = (const char *)kernel->parameters + function->code->parameters[i].offset;
    if (real.execution.variables) /* only blocks are watched for the host's accesses */
        sim_place_managed_variables(call, function->module);
    if (!real.execution.variables)
        sim_report_no_code(call, function->module, function->kernel->symbol);
    else if (!values)
        call->result = CUW_RESULT_NO_MEMORY;
    else
        cuw_check_launch(call,
                         &(cuw_launch){function->kernel, stream, values, .on_cpu = &real.execution,
                                       kernel->made_at},
                         &(cuw_real_call){enqueue, &real});
    cuw_heap_free(values);
}

cudaError_t sim_kernel_launch(const sim_kernel_call *kernel, cuw_stream stream) {
    const sim_function *function = sim_function_of(kernel->stub);
    SIM_BEGIN(call);
    call.name = "launch";
    if (function->code)
        launch_on_cpu(&call, function, kernel, stream);
    else
        cuw_check_launch(&call, &(cuw_launch){function->kernel, .stream = stream}, NULL);
    return sim_end(&call);
}
