#include "ops/reset.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/leak/leak.h"
#include "checkers/race/watch.h"
#include "checkers/redzone/check.h"
#include "checkers/redzone/layout.h"
#include "checkers/redzone/quarantine.h"
#include "ops/wait.h"
#include "runtime/lifecycle.h"

/* The history drops its oldest record as it grows, so this goes by address. */
static void mark_lost(uint32_t context, const cuw_stack *at) {
    uintptr_t after = 0;
    for (cuw_block *block; (block = cuw_blocks_after(after));) {
        after = cuw_block_key(block);
        if (block->state != CUW_BLOCK_LIVE || block->context != context)
            continue;
        block->guarded = false;
        cuw_layout_refund(block);
        if (block->ordered)
            continue;
        if (block->fenced) /* CUDA keeps it. Its addresses stay ours for good. */
            cuw_device->fence_unmap(block->start, block->extent);
        block->lost = true;
        block->freed_at = at;
        if (block->registered || block->pooled || block->internal)
            cuw_blocks_remove(block);
        else
            cuw_blocks_set_state(block, CUW_BLOCK_RELEASED);
    }
}

void cuw_reset_forget(uint32_t context, const cuw_stack *at) {
    if (cuw_options.leaks)
        cuw_leaks_report(&(cuw_leak_scope){.when = CUW_LEAKS_AT_RESET, .context = context}, at);
    cuw_launch_log_forget_fault();
    cuw_waits_context_ended(context);
    cuw_quarantine_forget(context);
    cuw_lock(CUW_LOCK_REGISTRY);
    mark_lost(context, at);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

/* The lowest context above `after` that has a live or held block, or 0. */
static uint32_t next_context(uint32_t after) {
    uint32_t next = 0;
    cuw_lock(CUW_LOCK_REGISTRY);
    CUW_EACH_BLOCK (block)
        if (block->state != CUW_BLOCK_RELEASED && block->context > after &&
            (!next || block->context < next))
            next = block->context;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return next;
}

void cuw_check_reset(cuw_call *call, const cuw_real_call *real) {
    if (!cuw_process_sees_all)
        cuw_address_confirm_all();
    cuw_watch_lift(0, SIZE_MAX);
    if (!cuw_process_closing())
        cuw_sweep_all(call);
    cuw_result result = real ? real->run(real->arguments) : cuw_device->reset();
    /* The runtime ends its context at exit, when later destructors may still free blocks. */
    if (!cuw_call_outcome(call, result) || cuw_process_closing())
        return;
    for (uint32_t context = 0; (context = next_context(context));)
        if (!cuw_device->context_alive(context))
            cuw_reset_forget(context, cuw_call_stack(call));
    cuw_waits_note(call, &(cuw_wait){.every_device = true}, false);
}
