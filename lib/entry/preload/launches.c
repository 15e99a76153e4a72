/* Hooks of kernel launches, and what the driver says of each kernel's parameters. */
#include "base/heap.h"
#include "entry/preload/hook.h"
#include "ops/launch.h"
#include "sync/streams.h"
#include <cuda.h>

typedef int name_query(const char **name, const void *handle);
typedef int parameter_query(const void *handle, size_t index, size_t *offset, size_t *size);

/* Null if the handle is not of this family. */
static const cuw_kernel *ask(const char *for_name, const char *for_parameter, const void *handle) {
    name_query *get_name = (name_query *)(uintptr_t)hook_driver_function(for_name);
    parameter_query *get_parameter =
        (parameter_query *)(uintptr_t)hook_driver_function(for_parameter);
    cuw_kernel about = {0};
    if (!handle || !get_name || get_name(&about.symbol, handle))
        return NULL;
    cuw_parameter *parameters = cuw_heap_alloc(CUW_MAX_PARAMETER_BYTES * sizeof *parameters);
    about.parameters = parameters;
    about.has_parameters = get_parameter && parameters;
    for (size_t offset, size;
         about.has_parameters && about.parameter_count < CUW_MAX_PARAMETER_BYTES &&
         !get_parameter(handle, (size_t)about.parameter_count, &offset, &size);)
        parameters[about.parameter_count++] = (cuw_parameter){(uint16_t)offset, (uint16_t)size};
    const cuw_kernel *stored = cuw_kernels_store(handle, &about);
    cuw_heap_free(parameters);
    return stored;
}

/* The runtime passes a CUkernel, and other callers a CUfunction. */
static const cuw_kernel *describe(const void *handle) {
    const cuw_kernel *kernel = cuw_kernels_find(handle);
    kernel = kernel ? kernel : ask("cuFuncGetName", "cuFuncGetParamInfo", handle);
    kernel = kernel ? kernel : ask("cuKernelGetName", "cuKernelGetParamInfo", handle);
    return kernel ? kernel : cuw_kernels_store(handle, &cuw_unknown_kernel);
}

void hook_unload(hooked *hook) {
    cuw_kernels_forget_handles();
    hook_may_wait(hook);
}

/* `extra` holds all parameters as one buffer. */
static void read_extra(void *const *extra, cuw_launch *launch) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            launch->buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            launch->buffer_bytes = *(const size_t *)extra[1];
}

static void launch(hooked *hook, uintptr_t handle, cuw_stream stream, uintptr_t values,
                   uintptr_t extra) {
    cuw_launch described = {describe((const void *)handle), stream,
                            .values = (const void *const *)values};
    if (!values)
        read_extra((void *const *)extra, &described);
    cuw_check_launch(&hook->call, &described, HOOK_REAL(hook));
}

/* The detail says whether the function lacks `extra`. */
void hook_launch(hooked *hook) {
    launch(hook, hook->words[0], hook->stream, hook->words[9], hook->detail ? 0 : hook->words[10]);
}

/* Both attributes begin with their event, which is reached while the kernel still runs. */
static void record_events(const CUlaunchConfig *config, cuw_stream stream) {
    enum { COMPLETION_EVENT = 12 }; /* since CUDA 12.3 */
    for (const CUlaunchAttribute *at = config->attrs; at < config->attrs + config->numAttrs; at++)
        if ((at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT || (int)at->id == COMPLETION_EVENT) &&
            !cuw_streams_record(at->value.programmaticEvent.event, stream, false) &&
            at->value.programmaticEvent.flags)
            hook_graphs_hide_order();
}

void hook_launch_configured(hooked *hook) {
    const CUlaunchConfig *config = (const CUlaunchConfig *)hook->words[0];
    cuw_stream stream = cuw_stream_resolve(config ? config->hStream : NULL, hook->per_thread);
    launch(hook, hook->words[1], stream, hook->words[2], hook->words[3]);
    if (config && !hook->call.result)
        record_events(config, stream);
}
