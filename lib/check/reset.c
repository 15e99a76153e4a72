#include "check/reset.h"
#include "base/locks.h"
#include "base/options.h"
#include "check/leaks.h"
#include "check/quarantine.h"

void cuw_reset_forget(uint32_t context, const cuw_stack *at) {
    if (cuw_options.leaks)
        cuw_leaks_report(&(cuw_leak_scope){.when = CUW_LEAKS_AT_RESET, .context = context}, at);
    cuw_quarantine_forget(context);
    cuw_lock(CUW_LOCK_REGISTRY);
    /* The history drops its oldest record as it grows, so the walk goes by address. */
    uintptr_t after = 0;
    for (cuw_block *block; (block = cuw_blocks_after(after));) {
        after = block->start;
        if (block->state != CUW_BLOCK_LIVE || block->context != context || block->ordered)
            continue;
        block->lost = true;
        block->freed_at = at;
        if (block->registered)
            cuw_blocks_remove(block);
        else
            cuw_blocks_set_state(block, CUW_BLOCK_GONE);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
}

void cuw_check_reset(cuw_call *call, uint32_t context, const cuw_real_call *real) {
    if (call->is_api)
        cuw_place_confirm_all();
    cuw_result result = real ? real->run(real->arguments) : cuw_device->reset();
    if (cuw_call_outcome(call, result) && context && !cuw_device->context_alive(context))
        cuw_reset_forget(context, cuw_call_stack(call));
}
