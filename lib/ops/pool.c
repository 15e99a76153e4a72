#include "ops/pool.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/leak/leak.h"
#include "checkers/redzone/pending.h"
#include "ops/allocate.h"
#include "ops/copy.h"
#include "ops/owner.h"
#include "report/summary.h"

/* Whether the range is free of the live sub-blocks of any pool. */
static bool is_vacant(cuw_call *call, const cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    uintptr_t key = cuw_block_key(block);
    cuw_block *under = cuw_blocks_overlapping(key, block->extent);
    while (under && under->state != CUW_BLOCK_LIVE && cuw_block_key(under) < key + block->extent)
        under = cuw_blocks_next(under);
    bool taken = under && cuw_block_key(under) < key + block->extent;
    cuw_block other = taken ? *under : (cuw_block){0};
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (taken) {
        cuw_report report;
        cuw_report_init(&report, CUW_KIND_OVERLAP,
                        "a new sub-block of %zu bytes overlaps %s, which is still live",
                        block->bytes, cuw_describe_name(&other).text);
        cuw_describe_block(&report, &other);
        cuw_call_report(call, &report);
    }
    return !taken;
}

void cuw_pools_carve(cuw_call *call, const cuw_sub_block *sub) {
    size_t extent = cuw_add(sub->bytes, sub->room);
    cuw_use use = {.operation = "a sub-block", .role = "pointer", .verb = "reaches", .whole = true};
    use.end = cuw_operand_of(cuw_region_linear(sub->base, extent), CUW_SIDE_DEVICE);
    cuw_address_info arena;
    if (!sub->bytes || !cuw_check_use(call, &use, sub->base, &arena))
        return;
    cuw_block block = {.base = sub->base,
                       .start = sub->base,
                       .bytes = sub->bytes,
                       .extent = extent,
                       .label = sub->label,
                       .allocated_at = cuw_call_stack(call),
                       .context = arena.block.context ? arena.block.context : cuw_device->context(),
                       .owner = sub->pool,
                       .device = arena.block.device,
                       .space = arena.block.space,
                       .mapped = arena.block.mapped,
                       .pooled = true,
                       .guarded = sub->room && cuw_options.redzone &&
                                  arena.block.space != CUW_SPACE_MANAGED &&
                                  !cuw_device->stream_capturing(sub->stream)};
    cuw_device->identify(block.start, &block.id);
    if (!is_vacant(call, &block))
        return;
    if (cuw_allocate_record(&block, sub->stream))
        cuw_count(CUW_COUNT_SUB_BLOCKS);
    else
        cuw_call_outcome(call, CUW_RESULT_NO_MEMORY);
}

/* Returns what is wrong, or CUW_KIND_COUNT once the block is taken back. */
static cuw_kind take_back(const cuw_sub_block *sub, const cuw_stack *at, cuw_block *copy) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_holding(sub->base | CUW_IN_POOL);
    *copy = block ? *block : (cuw_block){0};
    cuw_kind fault = !block || block->base != sub->base ? CUW_KIND_INVALID_FREE
                     : block->state != CUW_BLOCK_LIVE   ? CUW_KIND_DOUBLE_FREE
                     : block->owner != sub->pool        ? CUW_KIND_WRONG_OWNER
                                                        : CUW_KIND_COUNT;
    if (fault == CUW_KIND_COUNT) {
        block->freed_at = at;
        cuw_blocks_set_state(block, CUW_BLOCK_RELEASED);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return fault;
}

void cuw_pools_return(cuw_call *call, const cuw_sub_block *sub) {
    cuw_block block;
    cuw_kind fault = take_back(sub, cuw_call_stack(call), &block);
    if (fault == CUW_KIND_COUNT) {
        if (!cuw_device->stream_capturing(sub->stream) && cuw_address_is_intact(&block))
            cuw_queue_check(&block, CUW_ZONES_VERIFY, sub->stream);
        return;
    }
    cuw_report report;
    cuw_report_init(&report, fault, "%s takes back %p, which %s", cuw_owners_name(sub->pool).text,
                    (void *)sub->base,
                    fault == CUW_KIND_INVALID_FREE  ? "is not the start of a sub-block"
                    : fault == CUW_KIND_DOUBLE_FREE ? "it has already taken back"
                                                    : "is another pool's");
    if (block.serial)
        cuw_describe_block(&report, &block);
    cuw_call_report(call, &report);
}

/* Of one pool, or of all for 0. Their memory may be freed next, so no patrol must be left on it. */
static void forget(uintptr_t start, size_t bytes, uint32_t pool) {
    cuw_lock(CUW_LOCK_GUARD);
    cuw_lock(CUW_LOCK_REGISTRY);
    for (cuw_block *block = cuw_blocks_overlapping(start | CUW_IN_POOL, bytes), *next;
         block && block->start - start < bytes; block = next) {
        next = cuw_blocks_next(block);
        if (!pool || block->owner == pool)
            cuw_blocks_remove(block);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_unlock(CUW_LOCK_GUARD);
    cuw_patrol_collect(NULL, true);
}

void cuw_pools_clear(uint32_t pool) {
    forget(0, CUW_IN_POOL - 1, pool);
}

void cuw_pools_arena_freed(cuw_call *call, const cuw_block *arena) {
    cuw_lock(CUW_LOCK_REGISTRY);
    bool any =
        cuw_blocks_any_pooled() && cuw_blocks_overlapping(arena->base | CUW_IN_POOL, arena->bytes);
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (!any)
        return;
    cuw_leak_scope scope = {
        .when = CUW_LEAKS_IN_ARENA, .from = arena->base, .to = arena->base + arena->bytes};
    cuw_leaks_report(&scope, cuw_call_stack(call));
    forget(arena->base, arena->bytes, 0);
}
