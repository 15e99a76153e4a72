/* Chooses and creates the executor's observers, according to the options. */
#include "ops/launch/observers.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "checkers/finite/births.h"
#include "checkers/race/kernel/tracer.h"
#include "checkers/uninit/values.h"
#include "core/race_options.h"
#include "device/sim/listener.h"
#include "report/rules/severities.h"

unsigned cuw_observers_watches(void) {
    bool follows_undefined = cuw_options.fill && cuw_severities_is_on(CUW_KIND_UNINITIALIZED);
    bool follows_not_finite = (cuw_mode()->sees_every_access || cuw_options.warn_nan) &&
                              cuw_severities_is_on(CUW_KIND_NOT_FINITE);
    return (cuw_race_wants_accesses() ? CUW_TRACES : 0) |
           (follows_undefined ? CUW_FOLLOWS_UNDEFINED : 0) |
           (follows_not_finite ? CUW_FOLLOWS_NOT_FINITE : 0);
}

bool cuw_observers_attach(cuw_execution *execution, cuw_call *call, const cuw_kernel *kernel,
                          cuw_memory_view *view, cuw_footprint **footprint) {
    const cuw_stack *stack = cuw_call_stack(call);
    unsigned watches = cuw_observers_watches();
    if (!(execution->observer = cuw_observer_create(call, kernel, cuw_sim_node_made_at, view)))
        return false;
    if (watches & CUW_TRACES)
        execution->tracer =
            cuw_tracer_create(kernel, stack, execution->grid, execution->block, footprint);
    if (watches & CUW_FOLLOWS_UNDEFINED)
        execution->value_watcher = cuw_value_watcher_create(kernel, stack);
    if (watches & CUW_FOLLOWS_NOT_FINITE)
        execution->birth_watcher = cuw_birth_watcher_create(kernel, stack);
    return true;
}
