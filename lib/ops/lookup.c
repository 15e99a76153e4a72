/* Retires the records of blocks that were freed, or lost in a reset, without our seeing it. */
#include "ops/lookup.h"
#include "allocator/layout.h"
#include "base/process.h"
#include "core/events.h"
#include "device/guard.h"
#include "device/reserved.h"
#include "report/summary.h"
#include "sync/streams.h"

static void mark_lost(cuw_block *block, const cuw_stack *at) {
    /* A stream-ordered block outlives its context, but its red zone cannot be checked
     * afterwards. */
    if (block->origin == CUW_ORIGIN_ORDERED) {
        cuw_blocks_set_flags(block, 0, CUW_HAS_REDZONE);
        return;
    }
    block->freed_at = at;
    if (!cuw_blocks_change(block, CUW_BLOCK_LOST))
        return;
    cuw_layout_refund(block);
    /* A reset does not free a fenced block, so we unmap it. Its addresses stay reserved. */
    if (block->layout == CUW_LAYOUT_FENCED)
        cuw_device->guard->fence_unmap(block->start, block->extent);
    else if (cuw_device->is_gpu && block->space == CUW_SPACE_DEVICE && !block->root)
        cuw_reserved_claim(block->start, block->extent);
}

void cuw_lookup_context_ended(cuw_call *call, uint32_t context) {
    cuw_clock clock;
    cuw_streams_read_wait(&(cuw_wait){.context = context}, &clock);
    cuw_streams_waited(&clock, true);

    cuw_emit(&(cuw_event){CUW_EVENT_CONTEXT_ENDED, call, .context = context});
    cuw_block block;
    CUW_EACH_BLOCK (&block, 0, UINTPTR_MAX)
        if (block.state == CUW_BLOCK_LIVE && block.context == context)
            mark_lost(&block, cuw_call_stack(call));
}

__attribute__((noinline)) static void retire_outdated(cuw_block block) {
    if (block.state != CUW_BLOCK_LIVE) {
        cuw_blocks_forget(&block);
        return;
    }
    if (block.origin != CUW_ORIGIN_ORDERED && block.context &&
        !cuw_device->context_alive(block.context))
        cuw_lookup_context_ended(NULL, block.context);
    if (!cuw_blocks_change(&block, block.root ? CUW_BLOCK_LOST : CUW_BLOCK_RELEASED))
        return;
    cuw_count(CUW_COUNT_UNSEEN_FREES);
    cuw_layout_refund(&block);
}

cuw_address_info cuw_look_up(uintptr_t address, unsigned how) {
    cuw_address_info info;
    while ((info = cuw_address_find(address, how)).outdated)
        retire_outdated(info.block);
    return info;
}

void cuw_lookup_retire_overlapping(uintptr_t start, size_t bytes) {
    cuw_block block;
    CUW_EACH_BLOCK (&block, start, start + bytes)
        if (block.state == CUW_BLOCK_LIVE)
            retire_outdated(block);
        else if (block.state == CUW_BLOCK_LOST && block.origin == CUW_ORIGIN_PLAIN &&
                 block.allocated_at->origin == CUW_MODULE_PROGRAM)
            cuw_count(CUW_COUNT_REUSED);
}

void cuw_lookup_confirm_all(void) {
    cuw_block block;
    CUW_EACH_BLOCK (&block, 0, UINTPTR_MAX)
        if (block.state == CUW_BLOCK_LIVE && block.serial >= cuw_process.first_serial &&
            !cuw_address_is_intact(&block))
            retire_outdated(block);
}
