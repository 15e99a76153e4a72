/* Asks the driver for a kernel's name and parameters, and adds our extra parameter to the launches
 * of instrumented kernels. An instrumented module is recognised by its marker, an extra kernel
 * whose name is unique to the module. */
#include "entry/preload/driver/code/kernels.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "core/kernels/rewritten.h"
#include "entry/preload/driver/code/loaded_code.h"
#include "entry/preload/driver/code/parts.h"
#include "entry/preload/driver/code/stack_limit.h"
#include "entry/preload/driver/hook.h"
#include "ops/variables.h"
#include <cuda.h>

#if CUDA_VERSION < 12050
/* The driver may be newer than the toolkit, so HOOK_DRIVER needs this type. */
CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel);
#endif

/* The runtime launches a CUkernel, and other callers a CUfunction. The driver has a separate family
 * of queries for each type. */
typedef enum { AS_FUNCTION, AS_KERNEL } family;

static bool module_has_marker(const char *marker, const void *handle) {
    CUmodule module;
    CUfunction found;
    return !HOOK_DRIVER(cuFuncGetModule, &module, (CUfunction)handle) &&
           !HOOK_DRIVER(cuModuleGetFunction, &found, module, marker);
}

static bool library_has_marker(const char *marker, const void *handle) {
    CUlibrary library;
    CUkernel found;
    return !HOOK_DRIVER(cuKernelGetLibrary, &library, (CUkernel)handle) &&
           !HOOK_DRIVER(cuLibraryGetKernel, &found, library, marker);
}

static CUresult get_name(const void *handle, family calls, const char **name) {
    return calls == AS_FUNCTION ? HOOK_DRIVER(cuFuncGetName, name, (CUfunction)handle)
                                : HOOK_DRIVER(cuKernelGetName, name, (CUkernel)handle);
}

/* Only the function of the handle's family is set, and neither if the driver lacks it. */
typedef struct {
    __typeof__(cuFuncGetParamInfo) *of_function;
    __typeof__(cuKernelGetParamInfo) *of_kernel;
} parameter_query;

static CUresult get_parameter(parameter_query query, const void *handle, size_t index,
                              size_t *offset, size_t *size) {
    return query.of_function ? query.of_function((CUfunction)handle, index, offset, size)
                             : query.of_kernel((CUkernel)handle, index, offset, size);
}

/* Queries the driver about a kernel, and caches the result. Returns null if the handle is not of
 * this family. */
static const cuw_kernel *query_kernel(const void *handle, family calls) {
    parameter_query query = {calls == AS_FUNCTION ? HOOK_FUNCTION(cuFuncGetParamInfo) : NULL,
                             calls == AS_KERNEL ? HOOK_FUNCTION(cuKernelGetParamInfo) : NULL};
    cuw_kernel about = {0};
    if (!handle || get_name(handle, calls, &about.symbol))
        return NULL;
    cuw_parameter *parameters = cuw_heap_alloc(CUW_MAX_PARAMETER_BYTES * sizeof *parameters);
    about.parameters = parameters;
    about.has_parameters = (query.of_function || query.of_kernel) && parameters;
    about.checked = cuw_rewritten_kernel(
        about.symbol, calls == AS_FUNCTION ? module_has_marker : library_has_marker, handle);
    const cuw_loaded_code *code = cuw_mode()->replays ? hook_code_of(handle, about.symbol) : NULL;
    about.code = code ? code->identity : 0;
    int most = about.checked ? about.checked->parameter_count : CUW_MAX_PARAMETER_BYTES;
    for (size_t offset, size;
         about.has_parameters && about.parameter_count < most &&
         !get_parameter(query, handle, (size_t)about.parameter_count, &offset, &size);)
        parameters[about.parameter_count++] = (cuw_parameter){(uint16_t)offset, (uint16_t)size};
    const cuw_kernel *stored = cuw_kernels_store(handle, &about);
    cuw_heap_free(parameters);
    return stored;
}

const cuw_kernel *hook_describe_kernel(const void *handle) {
    const cuw_kernel *kernel = cuw_kernels_find(handle);
    kernel = kernel ? kernel : query_kernel(handle, AS_FUNCTION);
    kernel = kernel ? kernel : query_kernel(handle, AS_KERNEL);
    return kernel ? kernel : cuw_kernels_store(handle, &cuw_unknown_kernel);
}

const void *hook_owner_of_kernel(const void *handle, bool *is_library) {
    const char *name;
    CUmodule module;
    CUlibrary library;
    *is_library = false;
    if (!handle)
        return NULL;
    if (!get_name(handle, AS_FUNCTION, &name))
        return HOOK_DRIVER(cuFuncGetModule, &module, (CUfunction)handle) ? NULL : module;
    *is_library = !HOOK_DRIVER(cuKernelGetLibrary, &library, (CUkernel)handle);
    return *is_library ? hook_parts_whole(library) : NULL;
}

typedef struct HOOK_LAYOUT {
    const void *module_or_library;
} unload_arguments;

void hook_unload(hooked *hook) {
    const unload_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_code_unloaded(arguments->module_or_library);
    hook_parts_unload(arguments->module_or_library);
    cuw_kernels_forget_handles();
    hook_may_wait(hook);
    if (!cuw_mode()->is_on_gpu)
        cuw_check_variables_unloaded(&hook->call);
}

typedef struct HOOK_LAYOUT {
    CUfunction func;
    size_t paramIndex;
} parameter_info_arguments;

/* Hides the extra parameter of an instrumented kernel from the program. */
void hook_parameter_info(hooked *hook) {
    const parameter_info_arguments *arguments = HOOK_ARGUMENTS(hook);
    const cuw_kernel *kernel =
        cuw_mode()->instruments ? hook_describe_kernel(arguments->func) : &cuw_unknown_kernel;
    bool is_ours = kernel->checked && arguments->paramIndex >= (size_t)kernel->parameter_count;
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
    *launch = (cuw_launch){hook_describe_kernel(handle), stream,
                           .values = (const void *const *)values, .handle = handle};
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
                           .checks = &arguments->checks, handle};
    arguments->values = all;
    arguments->extra = NULL;
    return true;
}

void hook_arguments_close(hook_arguments *arguments) {
    cuw_heap_free(arguments->many);
}
