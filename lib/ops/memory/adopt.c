/* Adds and releases the registry's records of adopted blocks. */
#include "ops/memory/adopt.h"
#include "base/options/options.h"
#include "core/events.h"
#include "ops/memory/allocate.h"
#include "ops/memory/pool.h"
#include "report/summary.h"

void cuw_check_adopt(cuw_call *call, const cuw_adoption *memory) {
    bool is_filled = memory->is_fresh && cuw_options.fill;
    cuw_block block = {.base = memory->base,
                       .start = memory->base,
                       .bytes = memory->bytes,
                       .extent = memory->bytes,
                       .label = memory->label,
                       .allocated_at = cuw_call_stack(call),
                       /* A mapping belongs to no context, and so outlives a reset. */
                       .context = memory->origin == CUW_ORIGIN_MAPPING ? 0 : cuw_device->context(),
                       .device = (int16_t)memory->device,
                       .space = CUW_SPACE_DEVICE,
                       .origin = (uint8_t)memory->origin,
                       .flags = CUW_IS_ADOPTED | (is_filled ? CUW_HAS_FILL : 0)};
    if (memory->is_fresh)
        cuw_device->identify(block.base, &block.id);
    bool is_added =
        is_filled ? cuw_allocate_record(&block, memory->stream) : cuw_blocks_add(&block);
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
