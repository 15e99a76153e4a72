#include "core/address.h"
#include "base/locks.h"
#include "base/reach.h"
#include "checkers/redzone/layout.h"
#include "checkers/redzone/quarantine.h"
#include "ops/reset.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"

bool cuw_address_is_intact(const cuw_block *block) {
    uint64_t id;
    return !block->id || cuw_process_closing() || cuw_device->identify(block->start, &id) ||
           id == block->id;
}

bool cuw_address_seems_intact(const cuw_block *block) {
    return cuw_process_sees_all || cuw_address_is_intact(block);
}

static void note_unseen_free(const cuw_block *copy) {
    if (!copy->ordered && copy->context && !cuw_device->context_alive(copy->context))
        cuw_reset_forget(copy->context, NULL);
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_again(copy);
    if (block && block->state == CUW_BLOCK_LIVE) {
        cuw_count(CUW_COUNT_UNSEEN_FREES);
        cuw_layout_refund(block);
        if (block->registered || block->pooled || block->internal)
            cuw_blocks_remove(block);
        else
            cuw_blocks_set_state(block, CUW_BLOCK_RELEASED);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
}

void cuw_address_confirm_all(void) {
    for (cuw_block copy = {0};;) {
        cuw_lock(CUW_LOCK_REGISTRY);
        const cuw_block *next = cuw_blocks_after(cuw_block_key(&copy));
        copy = next ? *next : copy;
        cuw_unlock(CUW_LOCK_REGISTRY);
        if (!next)
            return;
        if (copy.state == CUW_BLOCK_LIVE && copy.serial >= cuw_process_first_serial() &&
            !cuw_address_is_intact(&copy))
            note_unseen_free(&copy);
    }
}

void cuw_address_make_room(uintptr_t start, size_t bytes) {
    for (uintptr_t at = start; at - start < bytes;) {
        cuw_lock(CUW_LOCK_REGISTRY);
        const cuw_block *under = cuw_blocks_overlapping(at, bytes - (at - start));
        cuw_block copy = under ? *under : (cuw_block){0};
        cuw_unlock(CUW_LOCK_REGISTRY);
        if (!under)
            return;
        if (copy.state == CUW_BLOCK_LIVE)
            note_unseen_free(&copy);
        at = copy.start + copy.extent;
    }
}

static size_t distance(const cuw_block *block, uintptr_t address) {
    if (!block || block->internal || block->pooled || block->state != CUW_BLOCK_LIVE ||
        block->space != CUW_SPACE_DEVICE)
        return SIZE_MAX;
    return address < block->base ? block->base - address : address - block->base - block->bytes;
}

const cuw_block *cuw_address_nearer(const cuw_block *holder, uintptr_t address) {
    if (address < holder->base + holder->bytes || holder->pooled)
        return holder;
    const cuw_block *next = cuw_blocks_after(address);
    bool adjacent = next && next->start == holder->start + holder->extent &&
                    next->state == CUW_BLOCK_LIVE && !next->internal;
    return adjacent &&
                   (!holder->bytes || next->base - address < address - holder->base - holder->bytes)
               ? next
               : holder;
}

/* Returns whether the copied block holds the address; if not it is a close neighbour or zero. */
static bool look_up(uintptr_t address, bool whole, cuw_block *copy) {
    cuw_lock(CUW_LOCK_REGISTRY);
    const cuw_block *holder = whole && !(address & CUW_IN_POOL) ? cuw_blocks_holding(address)
                                                                : cuw_blocks_innermost(address);
    const cuw_block *block = holder ? cuw_address_nearer(holder, address) : NULL;
    if (!holder) {
        const cuw_block *before = cuw_blocks_before(address), *after = cuw_blocks_after(address);
        block = distance(before, address) <= distance(after, address) ? before : after;
        block = distance(block, address) < (block && block->fenced ? CUW_FENCE_GAP : CUW_GRANULE)
                    ? block
                    : NULL;
    }
    *copy = block ? *block : (cuw_block){.label = ""};
    cuw_unlock(CUW_LOCK_REGISTRY);
    return holder != NULL;
}

static void forget(const cuw_block *copy) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_again(copy);
    if (block && block->state != CUW_BLOCK_LIVE)
        cuw_blocks_remove(block);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

/* Whether a freed block's address still belongs to nobody else: to neither a foreign allocation
 * nor a new mapping of the host. */
static bool is_still_stale(const cuw_block *block, uintptr_t address,
                           const cuw_attributes *attributes) {
    if (attributes->space != CUW_SPACE_PAGEABLE)
        return attributes->id == block->id || (block->lost && cuw_quarantine_holds(attributes->id));
    return !cuw_reach(address, 1, false);
}

static void classify(cuw_address_info *place, uintptr_t address, bool was_freed) {
    cuw_attributes attributes;
    place->unanswered = cuw_device->query(address, &attributes) != CUW_RESULT_OK;
    if (was_freed && !place->unanswered && is_still_stale(&place->block, address, &attributes)) {
        place->state = CUW_STATE_FREED;
        return;
    }
    if (was_freed && !place->unanswered)
        forget(&place->block);
    if (was_freed)
        place->block = (cuw_block){.label = ""};
    if (place->unanswered || attributes.space == CUW_SPACE_PAGEABLE)
        return;
    place->state = CUW_STATE_FOREIGN;
    place->block = (cuw_block){.base = attributes.base,
                               .start = attributes.base,
                               .bytes = attributes.bytes,
                               .label = "",
                               .device = (int16_t)attributes.device,
                               .space = (uint8_t)attributes.space,
                               .mapped = true};
}

static cuw_address_info find(uintptr_t address, bool whole, bool confirm) {
    cuw_address_info place = {0};
    bool found = look_up(address, whole, &place.block);
    bool live = found && place.block.state == CUW_BLOCK_LIVE;
    if (live && confirm && !cuw_address_is_intact(&place.block)) {
        note_unseen_free(&place.block);
        found = look_up(address, whole, &place.block);
        live = found && place.block.state == CUW_BLOCK_LIVE;
    }
    if (live)
        place.state = CUW_STATE_LIVE;
    else if (found && (place.block.state == CUW_BLOCK_QUARANTINED || place.block.pooled) &&
             cuw_address_is_intact(&place.block))
        place.state = CUW_STATE_FREED;
    else if (address)
        classify(&place, address, found);
    return place;
}

cuw_address_info cuw_address_find(uintptr_t address, bool confirm) {
    return find(address, false, confirm);
}

cuw_address_info cuw_address_find_root(uintptr_t address, bool confirm) {
    return find(address, true, confirm);
}

void cuw_address_survey_host(cuw_address_info *place, const cuw_operand *end, bool write,
                             bool probe) {
    uintptr_t start = end->region.start;
    size_t span = cuw_region_span(&end->region);
    if (place->state != CUW_STATE_UNKNOWN || !start)
        return;
    bool near_block = place->block.serial != 0;
    place->object = cuw_host_memory_object(start, span, end->capacity);
    place->readable = true;
    place->probed = near_block || (probe && !place->object.on_heap);
    if (!place->probed)
        return;
    /* Rows may have unmapped pages between them, so only a solid range is probed whole. */
    bool solid = span == end->region.width * end->region.rows * end->region.layers;
    place->reach = cuw_reach(start, solid ? span : end->region.width, write);
    place->reach = !solid && place->reach == end->region.width ? span : place->reach;
    place->readable = place->reach || cuw_reach(start, 1, false);
}
