/* Receives the simulated driver's notifications, and holds the hooks' special cases for that
 * driver. */
#include "entry/preload/driver/simulator.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/process.h"
#include "base/text/names.h"
#include "device/sim/handles.h"
#include "device/sim/listener.h"
#include "ops/launch/launch.h"
#include "ops/memory/adopt.h"
#include "ops/variables.h"
#include "runtime/start.h"
#include "stack/symbols.h"
#include <cuda.h>

static void report(cuw_call *call, cuw_report *why) {
    call->is_explained = !cuw_mode()->is_on_gpu || why->kind == CUW_KIND_UNSUPPORTED_CALL;
    if (call->is_explained)
        cuw_call_report(call, why);
}

/* Reports why the simulated driver has refused a call of the program's. The hooks' own queries are
 * ignored, because some of them are expected to fail. */
static void refused(const char *function, cuw_report *why) {
    if (!hook_forwarded_call && cuw_inside)
        return;
    cuw_call own = {.name = cuw_runtime_function ? cuw_runtime_function : function};
    cuw_call_begin(&own);
    report(hook_forwarded_call ? hook_forwarded_call : &own, why);
    cuw_call_end(&own);
}

static void graph_allocated(cuw_stream stream, uintptr_t base, size_t bytes, int device) {
    cuw_call call = {.name = "a graph's allocation"};
    cuw_call_begin(&call);
    cuw_check_adopt(&call, &(cuw_adoption){CUW_ORIGIN_ORDERED, base, bytes, device, "",
                                           .is_fresh = true, stream});
    cuw_call_end(&call);
}

static void graph_freed(uintptr_t base) {
    cuw_call call = {.name = "a graph's free"};
    cuw_call_begin(&call);
    cuw_check_adopted_freed(&call, base, 1);
    cuw_call_end(&call);
}

__attribute__((constructor)) static void listen_to_driver(void) {
    static const cuw_sim_listener listener = {refused, graph_allocated, graph_freed,
                                              cuw_launch_watches};
    cuw_sim_active_listener = &listener;
}

bool hook_driver_will_refuse(const hooked *hook) {
    return !cuw_device->is_gpu &&
           (cuw_sim_in_host_function ||
            (hook->stream > CUW_STREAM_PER_THREAD &&
             !cuw_sim_handles_find(CUW_SIM_STREAM, (uintptr_t)hook->stream)));
}

void hook_forward_with_nested_hooks(hooked *hook) {
    CUW_ASSERT(cuw_inside == 1);
    CUW_ASSERT_UNLOCKED();
    cuw_inside--;
    hook->call.result = hook_call(hook->real, hook->words);
    cuw_inside++;
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *dptr;
    size_t *bytes;
    const void *module_or_library;
    const char *name;
} variable_arguments;

/* On a GPU, the driver checks the bounds of copies to and from a device variable. With the
 * simulator, the variable is recorded as a named block, so that our checks do. */
void hook_variable(hooked *hook) {
    variable_arguments *arguments = HOOK_ARGUMENTS(hook);
    size_t bytes;
    bool records = !cuw_mode()->is_on_gpu && arguments->dptr;
    if (records && !arguments->bytes)
        arguments->bytes = &bytes;
    hook_forward_with_retry(hook);
    if (records && !hook->call.result)
        cuw_check_variable(
            &hook->call, *arguments->dptr, *arguments->bytes,
            cuw_symbols_demangle(cuw_names_intern(arguments->name, CUW_LONGEST_SYMBOL)));
}
