/* Takes the driver's place in a dry run, to tell whoever looks for it why that cannot work. */
#include "base/process.h"
#include "runtime/start.h"
#include <stdatomic.h>
#include <string.h>

/* The first module on the stack that is not ours. */
static const char *caller_of(const cuw_stack *stack) {
    for (int i = 0; i < stack->depth; i++) {
        const char *name = basename(stack->frames[i].module);
        if (strncmp(name, "libcuwarden", strlen("libcuwarden")) != 0 &&
            strcmp(name, "libcuda.so.1") != 0)
            return name;
    }
    return "the program";
}

static void explain(cuw_call *call, bool is_runtime) {
    const char *caller = caller_of(cuw_call_stack(call));
    cuw_module_class whose = cuw_modules_classify(caller);
    if (is_runtime && whose == CUW_MODULE_PROGRAM)
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_STATIC_RUNTIME, .name = caller});
    else
        cuw_call_reject(call, CUW_KIND_UNSUPPORTED_CALL, "%s %s, so it cannot run dry", caller,
                        !is_runtime                   ? "calls the CUDA driver directly"
                        : whose == CUW_MODULE_RUNTIME ? "is of another CUDA version than cuwarden's"
                                                      : "has the CUDA runtime linked statically");
}

/* MPI libraries and the like only look whether there is a GPU. */
static int refuse(bool is_runtime) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    cuw_call call = {.name = "the driver"};
    if (cuw_inside || cuw_call_stack(&call)->origin == CUW_MODULE_FRAMEWORK ||
        atomic_flag_test_and_set(&told))
        return CUW_RESULT_NO_DEVICE;
    cuw_call_begin(&call);
    explain(&call, is_runtime);
    cuw_call_end(&call);
    return CUW_RESULT_NO_DEVICE;
}

CUW_SHARED int cuInit(void), cuGetProcAddress(void), cuGetProcAddress_v2(void);

int cuInit(void) {
    return refuse(false);
}

int cuGetProcAddress(void) {
    return refuse(true);
}

int cuGetProcAddress_v2(void) {
    return refuse(true);
}
