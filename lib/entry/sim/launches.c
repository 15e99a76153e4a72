/* Checks and queues launches. */
#include "base/text.h"
#include "entry/sim/sim.h"
#include "ops/launch.h"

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

cudaError_t sim_kernel_pack(sim_kernel_call *kernel, void **arguments) {
    const sim_function *function = sim_function_of(kernel->stub);
    char buffer[160];
    cuw_text why = cuw_text_over(buffer, sizeof buffer);
    SIM_BEGIN(call);
    call.name = "launch";
    call.result =
        (cuw_result)check_shape(function, kernel->grid, kernel->block, kernel->shared, &why);
    if (call.result)
        cuw_call_report(&call, &(cuw_report){CUW_CAUSE_BAD_LAUNCH, .name = function->kernel->symbol,
                                             .detail = buffer});
    return sim_end(&call);
}

cudaError_t sim_kernel_launch(const sim_kernel_call *kernel, cuw_stream stream) {
    SIM_BEGIN(call);
    call.name = "launch";
    cuw_check_launch(&call, &(cuw_launch){sim_function_of(kernel->stub)->kernel, .stream = stream},
                     NULL);
    return sim_end(&call);
}
