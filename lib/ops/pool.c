#include "ops/pool.h"
#include "base/options.h"
#include "checkers/redzone/check.h"
#include "checkers/redzone/pending.h"
#include "ops/allocate.h"
#include "ops/copy.h"
#include "registry/owners.h"
#include "report/summary.h"

static bool is_live(const cuw_block *block, void *unused) {
    (void)unused;
    return block->state == CUW_BLOCK_LIVE;
}

/* Whether the range is free of the live sub-blocks of any pool. */
static bool is_vacant(cuw_call *call, const cuw_block *block) {
    uintptr_t key = cuw_block_key(block);
    cuw_block other;
    if (!cuw_blocks_first(key, key + block->extent, is_live, NULL, &other))
        return true;
    cuw_call_report(call, &(cuw_report){CUW_CAUSE_POOL_OVERLAP, .block = &other,
                                        .address = block->base, .size = block->bytes});
    return false;
}

void cuw_pools_carve(cuw_call *call, const cuw_sub_block *sub) {
    size_t extent = cuw_add(sub->bytes, sub->room);
    cuw_use use = {"a sub-block", "pointer", "reaches", .root_only = true,
                   .operand =
                       cuw_operand_of(cuw_region_linear(sub->base, extent), CUW_SIDE_DEVICE)};
    cuw_address_info arena;
    if (!sub->bytes || !cuw_check_use(call, &use, sub->base, &arena))
        return;
    bool padded = sub->room && cuw_options.redzone && arena.block.space != CUW_SPACE_MANAGED;
    bool guarded = padded && !cuw_device->stream_capturing(sub->stream);
    cuw_block block = {
        .base = sub->base,
        .start = sub->base,
        .bytes = sub->bytes,
        .extent = extent,
        .root = cuw_block_root(&arena.block),
        .label = sub->label,
        .allocated_at = cuw_call_stack(call),
        .context = arena.block.context ? arena.block.context : cuw_device->context(),
        .owner = sub->pool,
        .device = arena.block.device,
        .space = arena.block.space,
        .origin = CUW_ORIGIN_POOL,
        .layout = padded ? CUW_LAYOUT_PADDED : CUW_LAYOUT_BARE,
        .flags = (uint8_t)((arena.block.flags & CUW_IS_MAPPED) | (guarded ? CUW_HAS_REDZONE : 0))};
    cuw_device->identify(block.start, &block.id);
    if (!is_vacant(call, &block))
        return;
    if (cuw_allocate_record(&block, sub->stream))
        cuw_count(CUW_COUNT_SUB_BLOCKS);
    else
        cuw_call_outcome(call, CUW_RESULT_NO_MEMORY);
}

void cuw_pools_return(cuw_call *call, const cuw_sub_block *sub) {
    cuw_block block;
    bool found = cuw_blocks_holding(sub->base | CUW_IN_POOL, &block);
    cuw_cause cause = !found || block.base != sub->base ? CUW_CAUSE_POOL_INTERIOR
                      : block.state == CUW_BLOCK_LIVE && block.owner != sub->pool
                          ? CUW_CAUSE_POOL_OTHERS
                          : CUW_CAUSE_POOL_TWICE;
    if (cause == CUW_CAUSE_POOL_TWICE && block.state == CUW_BLOCK_LIVE) {
        block.freed_at = cuw_call_stack(call);
        if (cuw_blocks_change(&block, CUW_BLOCK_RELEASED)) {
            if (!cuw_device->stream_capturing(sub->stream) && cuw_address_is_intact(&block))
                cuw_pending_queue(&block, CUW_REDZONE_VERIFY, sub->stream);
            return;
        }
    }
    cuw_call_report(call, &(cuw_report){cause, .name = cuw_owners_name(sub->pool),
                                        .block = found ? &block : NULL, .address = sub->base});
}

/* Of one pool, or of all for 0. Their memory may be freed next, so no check must be left on it. */
static void forget(uintptr_t from, uintptr_t to, uint32_t pool) {
    bool any = false;
    cuw_block block;
    CUW_EACH_BLOCK (&block, from | CUW_IN_POOL, to | CUW_IN_POOL)
        if (!pool || block.owner == pool) {
            cuw_blocks_forget(&block);
            any = true;
        }
    if (any) {
        cuw_redzone_barrier();
        cuw_pending_collect(NULL, true);
    }
}

void cuw_pools_clear(uint32_t pool) {
    forget(0, UINTPTR_MAX, pool);
}

void cuw_pools_arena_freed(const cuw_block *arena) {
    if (cuw_blocks_count_in_pools())
        forget(arena->base, arena->base + arena->bytes, 0);
}
