/* Runs the checks before a reset, and afterwards finds out which contexts have ended. */
#include "ops/reset.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/fault/fault.h"
#include "core/events.h"
#include "device/sim/await.h"
#include "ops/lookup.h"
#include "ops/wait.h"

typedef struct {
    uint32_t after, next;
} context_search;

static bool note_context(const cuw_block *block, void *data) {
    context_search *search = data;
    if (cuw_block_owns_addresses(block) && block->context > search->after &&
        (!search->next || block->context < search->next))
        search->next = block->context;
    return false;
}

/* Returns the lowest context number above `after` that has a block, or 0. */
static uint32_t next_context(uint32_t after) {
    context_search search = {after, 0};
    cuw_blocks_first(0, UINTPTR_MAX, note_context, &search, NULL);
    return search.next;
}

void cuw_check_before_end(cuw_call *call) {
    if (!cuw_process.has_hooks)
        cuw_lookup_confirm_all();
    cuw_emit(&(cuw_event){CUW_EVENT_CUDA_ENDING, call});
}

void cuw_check_reset(cuw_call *call, const cuw_real_call *real) {
    if (cuw_mode()->sees_every_access && !cuw_process.closing)
        cuw_sim_await_kernels(CUW_PATIENCE_WITH_KERNELS);
    cuw_check_before_end(call);
    cuw_result result = real ? real->run(real->arguments) : cuw_device->reset();
    /* The runtime ends its context at exit, when later destructors may still free blocks. */
    if (!cuw_call_outcome(call, result) || cuw_process.closing)
        return;
    for (uint32_t context = 0; (context = next_context(context));)
        if (!cuw_device->context_alive(context))
            cuw_lookup_context_ended(call, context);
    /* The loop has missed a failed context that had no blocks. */
    uint32_t failed = cuw_fault_context();
    if (failed && !cuw_device->context_alive(failed))
        cuw_lookup_context_ended(call, failed);
    cuw_waits_note(call, &(cuw_wait){.every_device = true}, false);
}
