/* Finds the module that asked for a private interface, and reports why it cannot run. */
#include "driver/clients.h"
#include "base/process.h"
#include "device/sim/listener.h"
#include "stack/depot.h"
#include <stdatomic.h>
#include <string.h>

static bool is_ours(const cuw_return_address *frame) {
    const char *name = basename(frame->module);
    return frame->whose == CUW_MODULE_RUNTIME &&
           (!strncmp(name, "libcuwarden", strlen("libcuwarden")) || !strcmp(name, "libcuda.so.1"));
}

/* Returns the innermost frame that is neither in cuwarden nor in this driver. */
static cuw_return_address find_caller(void) {
    const cuw_stack *stack = cuw_depot_capture(NULL, 0);
    for (int i = 0; i < stack->depth; i++)
        if (!is_ours(&stack->frames[i]))
            return stack->frames[i];
    return (cuw_return_address){.module = "the program", .whose = CUW_MODULE_PROGRAM};
}

void sim_explain_to_client(const char *function, bool is_runtime) {
    static const cuw_cause causes[] = {[CUW_MODULE_PROGRAM] = CUW_CAUSE_STATIC_RUNTIME,
                                       [CUW_MODULE_RUNTIME] = CUW_CAUSE_OTHER_RUNTIME,
                                       [CUW_MODULE_LIBRARY] = CUW_CAUSE_NEEDS_DRIVER,
                                       [CUW_MODULE_FRAMEWORK] = CUW_CAUSE_FRAMEWORK_RUNTIME};
    static const char *_Atomic last_told;
    cuw_return_address caller = find_caller();
    const char *name = basename(caller.module);
    if (cuw_sim_active_listener && !cuw_inside &&
        (is_runtime || caller.whose == CUW_MODULE_LIBRARY) &&
        !cuw_libraries_works_without_gpu(name) &&
        atomic_exchange(&last_told, caller.module) != caller.module)
        cuw_sim_active_listener->refused(function,
                                         &(cuw_report){causes[caller.whose], .name = name});
}
