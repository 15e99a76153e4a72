/* Records and checks the carving, return and resizing of sub-blocks. */
#include "ops/memory/pool.h"
#include "allocator/check.h"
#include "allocator/pending.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "core/events.h"
#include "ops/copy.h"
#include "ops/memory/allocate.h"
#include "ops/memory/empty_blocks.h"
#include "registry/owners.h"
#include "report/summary.h"

static bool is_live(const cuw_block *block, void *unused) {
    (void)unused;
    return block->state == CUW_BLOCK_LIVE;
}

/* Returns whether the new sub-block overlaps no live sub-block at the same depth, of any pool.
 * Reports an overlap. */
static bool is_vacant(cuw_call *call, const cuw_block *block) {
    uintptr_t key = cuw_block_key(block);
    cuw_block other;
    if (!cuw_blocks_first(key, key + block->extent, is_live, NULL, &other))
        return true;
    cuw_call_report(call, &(cuw_report){CUW_CAUSE_POOL_OVERLAP, .block = &other,
                                        .address = block->base, .size = block->bytes});
    return false;
}

/* Replaces `parent` with the deepest live sub-block of another pool that contains the whole
 * range. */
static void find_parent(cuw_block *parent, const cuw_sub_block *sub, size_t extent) {
    for (cuw_block inner;
         cuw_blocks_containing(cuw_key_at(sub->base, parent->depth + 1U), &inner) &&
         inner.state == CUW_BLOCK_LIVE && inner.owner != sub->pool && sub->base >= inner.base &&
         sub->base + extent <= inner.base + inner.bytes;)
        *parent = inner;
}

static cuw_block cut_from(const cuw_block *parent, uintptr_t base, size_t bytes) {
    return (cuw_block){.base = base,
                       .start = base,
                       .bytes = bytes,
                       .extent = bytes,
                       .root = cuw_block_root(parent),
                       .id = parent->id,
                       .label = parent->label,
                       .allocated_at = parent->allocated_at,
                       .context = parent->context ? parent->context : cuw_device->context(),
                       .device = parent->device,
                       .space = parent->space,
                       .origin = CUW_ORIGIN_POOL,
                       .flags = parent->flags & CUW_IS_MAPPED,
                       .depth = (uint8_t)(parent->depth + 1)};
}

/* Finds the block that a sub-block is carved from. Reports a fault and returns false if the range
 * lies in no live block, or if pools are nested too deeply. */
static bool find_arena(cuw_call *call, const cuw_sub_block *sub, cuw_block *parent) {
    size_t extent = cuw_add(sub->bytes, sub->room);
    cuw_use use = {"a sub-block", "pointer", "reaches", .root_only = true,
                   .operand =
                       cuw_operand_of(cuw_region_linear(sub->base, extent), CUW_SIDE_DEVICE)};
    cuw_address_info arena;
    if (!cuw_check_use(call, &use, sub->base, &arena))
        return false;
    *parent = arena.block;
    if (!parent->serial)
        cuw_device->identify(sub->base, &parent->id);
    find_parent(parent, sub, extent);
    return parent->depth < CUW_DEEPEST_SUB_BLOCK ||
           cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT, "pools nest at most %d deep",
                           CUW_DEEPEST_SUB_BLOCK);
}

void cuw_pools_carve(cuw_call *call, const cuw_sub_block *sub) {
    cuw_block parent;
    if (!sub->bytes && sub->base)
        cuw_empty_blocks_add(sub->base, sub->pool);
    if (!sub->bytes || !find_arena(call, sub, &parent))
        return;
    cuw_block block = cut_from(&parent, sub->base, sub->bytes);
    block.extent += sub->room;
    block.label = sub->label;
    block.allocated_at = cuw_call_stack(call);
    block.owner = sub->pool;
    if (sub->room && cuw_options.redzone && block.space != CUW_SPACE_MANAGED) {
        block.layout = CUW_LAYOUT_PADDED;
        block.flags |= cuw_device->stream_capturing(sub->stream) ? 0 : CUW_HAS_REDZONE;
    }
    if (!is_vacant(call, &block))
        return;
    if (!cuw_allocate_record(&block, sub->stream)) {
        cuw_call_outcome(call, CUW_RESULT_NO_MEMORY);
        return;
    }
    /* The flag is inherited only after the arming, which would otherwise write the fill again. */
    cuw_blocks_set_flags(&block, parent.flags & CUW_HAS_FILL, 0);
    cuw_count(CUW_COUNT_SUB_BLOCKS);
    if (!parent.serial && cuw_mode()->checks_every_bound)
        cuw_count_unchecked("kernels' accesses to sub-blocks of an unknown arena");
}

/* Finds the pool's sub-block at the address, or else the deepest sub-block there. */
static bool find_sub_block(const cuw_sub_block *sub, cuw_block *block) {
    if (!cuw_blocks_innermost(sub->base, block) || !block->root)
        return false;
    for (cuw_block at = *block; at.root; at.root = cuw_blocks_parent(&at, &at) ? at.root : 0)
        if (sub->pool ? at.owner == sub->pool : at.base == sub->base && is_live(&at, NULL)) {
            *block = at;
            break;
        }
    return true;
}

/* Finds the live sub-block that the pool means. If there is none, reports why and returns false. */
static bool find_live(cuw_call *call, const cuw_sub_block *sub, cuw_block *block) {
    bool found = find_sub_block(sub, block), is_start = found && block->base == sub->base;
    if (is_start && is_live(block, NULL) && (!sub->pool || block->owner == sub->pool))
        return true;
    cuw_cause cause = !is_start              ? CUW_CAUSE_POOL_INTERIOR
                      : is_live(block, NULL) ? CUW_CAUSE_POOL_OTHERS
                                             : CUW_CAUSE_POOL_TWICE;
    const char *name = cuw_owners_name(sub->pool || !found ? sub->pool : block->owner);
    cuw_call_report(call, &(cuw_report){cause, .name = name ? name : "",
                                        .block = found ? block : NULL, .address = sub->base});
    return false;
}

/* Removes the records of one pool's sub-blocks in [from, to), from `depth` down, with any nested
 * sub-blocks that lose their parent. Pool 0 means all pools. Returns whether any had a red zone. */
static bool forget(uintptr_t from, uintptr_t to, unsigned depth, uint32_t pool) {
    bool has_zones = false;
    cuw_block block, parent;
    CUW_EACH_SUB_BLOCK (&block, from, to, depth)
        if (!pool || block.owner == pool ||
            (block.depth > 1 && !cuw_blocks_parent(&block, &parent))) {
            cuw_blocks_forget(&block);
            has_zones |= block.layout != CUW_LAYOUT_BARE;
        }
    return has_zones;
}

/* Also waits for all red zone checks, because the memory may be freed next. */
static void forget_and_await_checks(uintptr_t from, uintptr_t to, unsigned depth, uint32_t pool) {
    if (cuw_blocks_count_in_pools() && forget(from, to, depth, pool)) {
        cuw_redzone_barrier();
        cuw_pending_collect(NULL, true);
    }
}

/* A sub-block that is returned during stream capture is used again at each launch of the graph, so
 * its record is removed instead of being marked as freed. */
static void take_back(cuw_call *call, cuw_block *block, cuw_stream stream) {
    bool is_captured = cuw_process.captures > 0 || (stream && cuw_device->stream_capturing(stream));
    block->freed_at = cuw_call_stack(call);
    cuw_emit(&(cuw_event){CUW_EVENT_FREEING, call, .block = block});
    forget(block->base, block->base + block->bytes, block->depth + 1U, 0);
    if (is_captured) {
        cuw_blocks_forget(block);
        cuw_count_unchecked("sub-blocks that were returned during a capture");
    } else if (cuw_blocks_change(block, CUW_BLOCK_RELEASED) && stream &&
               cuw_address_is_intact(block)) {
        cuw_pending_queue(block, CUW_REDZONE_VERIFY, stream);
    }
}

/* Returns an empty sub-block at that base to its pool. The result is that pool, or 0 if there is no
 * such sub-block. If a live, non-empty sub-block has the same base, the program may mean either.
 * The non-empty one then loses its record, and is treated as the empty one from then on. */
static uint32_t take_empty(const cuw_sub_block *sub) {
    uint32_t pool = cuw_empty_blocks_pool(sub->base);
    cuw_block block;
    if (!pool || (sub->pool && pool != sub->pool))
        return 0;
    if (find_sub_block(&(cuw_sub_block){pool, sub->base}, &block) && block.owner == pool &&
        block.base == sub->base && is_live(&block, NULL)) {
        forget_and_await_checks(block.base, block.base + block.bytes, block.depth, 0);
        cuw_count_unchecked("sub-blocks at the address of an empty one");
    } else {
        cuw_empty_blocks_take(sub->base);
    }
    return pool;
}

void cuw_pools_return(cuw_call *call, const cuw_sub_block *sub) {
    cuw_block block;
    if (!take_empty(sub) && find_live(call, sub, &block))
        take_back(call, &block, sub->stream);
}

void cuw_pools_resize(cuw_call *call, const cuw_sub_block *sub) {
    uint32_t pool = take_empty(sub);
    cuw_block block;
    if (pool)
        cuw_pools_carve(call, &(cuw_sub_block){pool, sub->base, sub->bytes, .label = ""});
    if (pool || !find_live(call, sub, &block))
        return;
    if (!sub->bytes) {
        take_back(call, &block, NULL);
        cuw_empty_blocks_add(block.base, block.owner);
        return;
    }
    if (sub->bytes < block.bytes)
        forget(block.base + sub->bytes, block.base + block.bytes, block.depth + 1U, 0);
    cuw_blocks_forget(&block);
    cuw_pools_carve(call,
                    &(cuw_sub_block){block.owner, block.base, sub->bytes, .label = block.label});
    if (call->status)
        cuw_blocks_add(&block);
}

void cuw_pools_label(const cuw_sub_block *sub) {
    cuw_block block;
    if ((find_sub_block(sub, &block) || cuw_blocks_containing(sub->base, &block)) &&
        block.base == sub->base && is_live(&block, NULL))
        cuw_blocks_set_label(&block, sub->label);
}

void cuw_pools_label_array(uintptr_t base, size_t bytes, const char *label) {
    cuw_block whole;
    if (!cuw_blocks_innermost(base, &whole) || whole.base != base || !is_live(&whole, NULL))
        return;
    cuw_blocks_set_label(&whole, label);
    if (!bytes || bytes >= whole.bytes || whole.depth == CUW_DEEPEST_SUB_BLOCK)
        return;
    cuw_block array = cut_from(&whole, base + whole.bytes - bytes, bytes);
    array.start = base;
    array.extent = whole.bytes;
    /* Only the enclosing block is reported if it leaks. */
    array.flags |= CUW_IS_KEPT | (whole.flags & CUW_HAS_FILL);
    cuw_blocks_add(&array);
}

void cuw_pools_reset(cuw_call *call, uint32_t pool) {
    cuw_block block;
    cuw_empty_blocks_forget(pool);
    CUW_EACH_SUB_BLOCK (&block, 0, UINTPTR_MAX, 1)
        if (block.owner == pool && is_live(&block, NULL)) {
            forget(block.base, block.base + block.bytes, block.depth + 1U, 0);
            take_back(call, &block, NULL);
        }
}

void cuw_pools_clear(uint32_t pool) {
    cuw_empty_blocks_forget(pool);
    forget_and_await_checks(0, UINTPTR_MAX, 1, pool);
}

void cuw_pools_arena_freed(const cuw_block *arena) {
    forget_and_await_checks(arena->base, arena->base + arena->bytes, 1, 0);
}
