#include "entry/sim/driver/callers.h"
#include "base/process.h"
#include "entry/sim/sim.h"
#include <stdatomic.h>
#include <string.h>

/* Tells the hooks that these calls check themselves. */
CUW_SHARED const bool cuw_sim_is_the_driver = true;

static _Thread_local cudaError_t runtimes_error;

static bool is_ours(const cuw_return *frame) {
    const char *name = basename(frame->module);
    return frame->whose == CUW_MODULE_RUNTIME &&
           (!strncmp(name, "libcuwarden", strlen("libcuwarden")) || !strcmp(name, "libcuda.so.1"));
}

/* The innermost frame that is neither in cuwarden nor in this driver. */
static cuw_return caller_of(const cuw_stack *stack) {
    for (int i = 0; i < stack->depth; i++)
        if (!is_ours(&stack->frames[i]))
            return stack->frames[i];
    return (cuw_return){.module = "the program", .whose = CUW_MODULE_PROGRAM};
}

static void explain(cuw_call *call, const cuw_return *frame, bool is_runtime) {
    const char *caller = basename(frame->module);
    cuw_module_class whose = frame->whose;
    if (is_runtime && whose == CUW_MODULE_PROGRAM)
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_STATIC_RUNTIME, .name = caller});
    else
        cuw_call_reject(call, CUW_KIND_UNSUPPORTED_CALL, "%s %s, so it cannot run without a GPU",
                        caller,
                        whose == CUW_MODULE_RUNTIME ? "is of another CUDA version than cuwarden's"
                                                    : "needs the CUDA driver");
}

/* A runtime asks for hundreds of functions in a row, and is told once. */
static bool admit(bool is_runtime) {
    static const char *_Atomic last_refused;
    cuw_call call = {.name = "the driver"};
    if (cuw_inside)
        return false;
    const cuw_stack *stack = cuw_call_stack(&call);
    if (stack->origin == CUW_MODULE_FRAMEWORK)
        return false;
    if (!is_runtime && stack->origin == CUW_MODULE_PROGRAM)
        return true;
    cuw_return caller = caller_of(stack);
    if (atomic_exchange(&last_refused, caller.module) != caller.module) {
        cuw_call_begin(&call);
        explain(&call, &caller, is_runtime);
        cuw_call_end(&call);
    }
    return false;
}

bool sim_driver_begin(void) {
    runtimes_error = cudaPeekAtLastError();
    return admit(false);
}

/* The two number their statuses alike, but the driver lacks some. */
int sim_driver_end(int error) {
    cuw_sim_set_last_error(runtimes_error);
    return error == cudaErrorInvalidPitchValue ? cudaErrorInvalidValue : error;
}

int sim_driver_unsupported(const char *name) {
    return sim_driver_begin() ? sim_driver_end((int)cuw_sim_unsupported(name))
                              : cudaErrorInitializationError;
}

CUW_SHARED int cuInit(unsigned flags), cuGetProcAddress(void), cuGetProcAddress_v2(void);

int cuInit(unsigned flags) {
    int count;
    if (!sim_driver_begin())
        return CUW_RESULT_NO_DEVICE;
    return sim_driver_end(flags ? cudaErrorInvalidValue : (int)cudaGetDeviceCount(&count));
}

/* This is how a runtime starts. */
int cuGetProcAddress(void) {
    admit(true);
    return CUW_RESULT_NO_DEVICE;
}

int cuGetProcAddress_v2(void) {
    return cuGetProcAddress();
}
