/* Starts, stops and finds the simulator's contexts. */
#include "device/sim/contexts.h"
#include "base/locks.h"

enum { DEFAULT_HEAP_BYTES = 8 << 20 };

_Thread_local cuw_sim_context *cuw_sim_current;
cuw_sim_settings cuw_sim_devices[CUW_SIM_MOST_DEVICES];

static cuw_sim_context primaries[CUW_SIM_MOST_DEVICES];
static cuw_sim_context *active; /* The list of active contexts, under CUW_LOCK_SIMULATOR. */

static void describe_primaries(void) {
    for (int device = 0; device < CUW_SIM_MOST_DEVICES; device++) {
        primaries[device].device = device;
        primaries[device].is_primary = true;
    }
}

cuw_sim_context *cuw_sim_primary(int device) {
    CUW_ASSERT(device >= 0 && device < CUW_SIM_MOST_DEVICES);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_primaries);
    return &primaries[device];
}

static bool is_in_use(int device) {
    const cuw_sim_context *found;
    LL_SEARCH_SCALAR2(active, found, device, device, next_active);
    return found;
}

void cuw_sim_context_start(cuw_sim_context *context) {
    static uint32_t started;
    if (context->number)
        return;
    cuw_lock(CUW_LOCK_SIMULATOR);
    if (!is_in_use(context->device))
        cuw_sim_devices[context->device].heap_limit = DEFAULT_HEAP_BYTES;
    if (!context->number) {
        context->number = 1 + (uint32_t)context->device + CUW_SIM_MOST_DEVICES * started++;
        LL_PREPEND2(active, context, next_active);
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

void cuw_sim_context_ensure(void) {
    if (!cuw_sim_current)
        cuw_sim_current = cuw_sim_primary(0);
    if (cuw_sim_current->is_primary)
        cuw_sim_context_start(cuw_sim_current);
}

cuw_sim_context *cuw_sim_context_numbered(uint32_t number) {
    cuw_sim_context *found;
    cuw_lock(CUW_LOCK_SIMULATOR);
    LL_SEARCH_SCALAR2(active, found, number, number, next_active);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return found;
}

bool cuw_sim_context_is_active(uint32_t number) {
    return cuw_sim_context_numbered(number);
}

bool cuw_sim_context_stop(cuw_sim_context *context) {
    const cuw_stack *stack = cuw_depot_capture(NULL, 0);
    cuw_lock(CUW_LOCK_SIMULATOR);
    if (context->number)
        LL_DELETE2(active, context, next_active);
    context->number = 0;
    context->ended_at = stack;
    bool was_last = !is_in_use(context->device);
    for (int other = 0; was_last && other < CUW_SIM_MOST_DEVICES; other++)
        cuw_sim_devices[other].peers &= other == context->device ? 0 : ~(1U << context->device);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return was_last;
}
