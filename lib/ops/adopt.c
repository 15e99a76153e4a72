#include "ops/adopt.h"
#include "core/events.h"
#include "ops/pool.h"
#include "report/summary.h"

void cuw_check_adopt(cuw_call *call, cuw_origin origin, uintptr_t base, size_t bytes, int device,
                     const char *label) {
    cuw_block block = {.base = base,
                       .start = base,
                       .bytes = bytes,
                       .extent = bytes,
                       .label = label,
                       .allocated_at = cuw_call_stack(call),
                       /* A mapping belongs to no context, and so outlives a reset. */
                       .context = origin == CUW_ORIGIN_MAPPING ? 0 : cuw_device->context(),
                       .device = (int16_t)device,
                       .space = CUW_SPACE_DEVICE,
                       .origin = (uint8_t)origin,
                       .flags = CUW_IS_ADOPTED};
    bool is_added = cuw_blocks_add(&block);
    cuw_count(is_added ? CUW_COUNT_ALLOCATIONS : CUW_COUNT_UNRECORDED);
    if (is_added)
        cuw_emit(&(cuw_event){CUW_EVENT_ALLOCATED, call, .block = &block});
}

void cuw_check_adopted_freed(cuw_call *call, uintptr_t start, size_t bytes) {
    cuw_block block;
    CUW_EACH_BLOCK (&block, start, cuw_min(cuw_add(start, bytes), CUW_IN_POOL)) {
        if (block.state != CUW_BLOCK_LIVE || !(block.flags & CUW_IS_ADOPTED))
            continue;
        block.freed_at = cuw_call_stack(call);
        cuw_emit(&(cuw_event){CUW_EVENT_FREEING, call, .block = &block});
        cuw_pools_arena_freed(&block);
        cuw_blocks_change(&block, CUW_BLOCK_RELEASED);
        cuw_count(CUW_COUNT_FREES);
    }
}
