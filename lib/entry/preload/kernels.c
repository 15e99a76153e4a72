#include "entry/preload/kernels.h"
#include "base/heap.h"
#include "base/options.h"
#include "core/rewritten.h"
#include "entry/preload/hook.h"
#include "entry/preload/stack_limit.h"
#include <cuda.h>

/* The runtime passes a CUkernel, and other callers a CUfunction. Each has its own calls. */
typedef struct {
    const char *name, *parameter, *module, *member;
    const void *handle;
} family;

static bool has_marker(const char *marker, const void *data) {
    const family *calls = data;
    void *module, *found;
    return !hook_call_named(calls->module, (uintptr_t[HOOK_WORDS]){(uintptr_t)&module,
                                                                   (uintptr_t)calls->handle}) &&
           !hook_call_named(
               calls->member,
               (uintptr_t[HOOK_WORDS]){(uintptr_t)&found, (uintptr_t)module, (uintptr_t)marker});
}

/* Null if the handle is not of this family. */
static const cuw_kernel *ask(const family *calls) {
    typedef int parameter_query(const void *handle, size_t index, size_t *offset, size_t *size);
    parameter_query *get_parameter =
        (parameter_query *)(uintptr_t)hook_driver_function(calls->parameter);
    const void *handle = calls->handle;
    cuw_kernel about = {0};
    if (!handle || hook_call_named(calls->name, (uintptr_t[HOOK_WORDS]){(uintptr_t)&about.symbol,
                                                                        (uintptr_t)handle}))
        return NULL;
    cuw_parameter *parameters = cuw_heap_alloc(CUW_MAX_PARAMETER_BYTES * sizeof *parameters);
    about.parameters = parameters;
    about.has_parameters = get_parameter && parameters;
    about.checked = cuw_rewritten_kernel(about.symbol, has_marker, calls);
    int most = about.checked ? about.checked->parameter_count : CUW_MAX_PARAMETER_BYTES;
    for (size_t offset, size;
         about.has_parameters && about.parameter_count < most &&
         !get_parameter(handle, (size_t)about.parameter_count, &offset, &size);)
        parameters[about.parameter_count++] = (cuw_parameter){(uint16_t)offset, (uint16_t)size};
    const cuw_kernel *stored = cuw_kernels_store(handle, &about);
    cuw_heap_free(parameters);
    return stored;
}

const cuw_kernel *hook_describe_kernel(const void *handle) {
    const cuw_kernel *kernel = cuw_kernels_find(handle);
    kernel = kernel ? kernel
                    : ask(&(family){"cuFuncGetName", "cuFuncGetParamInfo", "cuFuncGetModule",
                                    "cuModuleGetFunction", handle});
    kernel = kernel ? kernel
                    : ask(&(family){"cuKernelGetName", "cuKernelGetParamInfo", "cuKernelGetLibrary",
                                    "cuLibraryGetKernel", handle});
    return kernel ? kernel : cuw_kernels_store(handle, &cuw_unknown_kernel);
}

void hook_unload(hooked *hook) {
    cuw_kernels_forget_handles();
    hook_may_wait(hook);
}

/* The program does not see our parameter. */
void hook_parameter_info(hooked *hook) {
    const cuw_kernel *kernel = cuw_options.exact
                                   ? hook_describe_kernel((const void *)hook->words[0])
                                   : &cuw_unknown_kernel;
    bool is_ours = kernel->checked && hook->words[1] >= (size_t)kernel->parameter_count;
    hook->call.result = is_ours ? CUW_RESULT_INVALID_VALUE : hook_forward(hook);
}

/* `extra` holds all parameters as one buffer. */
static void read_extra(void *const *extra, cuw_launch *launch) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            launch->buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            launch->buffer_bytes = *(const size_t *)extra[1];
}

bool hook_arguments_open(hook_arguments *arguments, const void *handle, cuw_stream stream,
                         void **values, void **extra) {
    cuw_launch *launch = &arguments->launch;
    *launch =
        (cuw_launch){hook_describe_kernel(handle), stream, .values = (const void *const *)values};
    arguments->values = values;
    arguments->extra = extra;
    arguments->many = NULL;
    if (!values)
        read_extra(extra, launch);
    size_t count = (size_t)launch->kernel->parameter_count;
    if (!launch->kernel->checked)
        return true;
    if (launch->kernel->checked->calls_recursion)
        hook_raise_stack_limit();
    void **all = count < CUW_COUNT(arguments->few)
                     ? arguments->few
                     : (arguments->many = cuw_heap_alloc((count + 1) * sizeof *all));
    if (!all || count != (size_t)launch->kernel->checked->parameter_count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const cuw_parameter *parameter = &launch->kernel->parameters[i];
        if (!values &&
            (!launch->buffer || parameter->offset + parameter->size > launch->buffer_bytes))
            return false;
        all[i] = values ? values[i] : (char *)launch->buffer + parameter->offset;
    }
    all[count] = &arguments->checks;
    *launch = (cuw_launch){launch->kernel, stream, (const void *const *)all,
                           .checks = &arguments->checks};
    arguments->values = all;
    arguments->extra = NULL;
    return true;
}

void hook_arguments_close(hook_arguments *arguments) {
    cuw_heap_free(arguments->many);
}
