/* Classifies an address as live, freed, foreign or unknown. */
#include "core/address.h"
#include "base/process.h"
#include "base/reach.h"

bool cuw_address_is_intact(const cuw_block *block) {
    uint64_t id;
    return !block->id || cuw_process.closing || cuw_device->identify(block->start, &id) ||
           id == block->id;
}

bool cuw_address_seems_intact(const cuw_block *block) {
    return cuw_process.has_hooks || cuw_address_is_intact(block);
}

bool cuw_address_next_block(const cuw_block *block, cuw_block *next) {
    return cuw_blocks_containing(cuw_block_key(block) + block->extent, next) &&
           next->origin != CUW_ORIGIN_INTERNAL;
}

void cuw_address_choose_nearer(cuw_block *holder, uintptr_t address) {
    uintptr_t end = holder->base + holder->bytes;
    cuw_block next;
    if (address >= end && holder->origin != CUW_ORIGIN_POOL &&
        cuw_address_next_block(holder, &next) && next.state == CUW_BLOCK_LIVE &&
        (!holder->bytes || next.base - address < address - end))
        *holder = next;
}

static size_t distance(const cuw_block *block, uintptr_t address) {
    if (block->origin >= CUW_ORIGIN_POOL || block->state != CUW_BLOCK_LIVE ||
        block->space != CUW_SPACE_DEVICE)
        return SIZE_MAX;
    return address < block->base ? block->base - address : address - block->base - block->bytes;
}

static cuw_block close_neighbour(uintptr_t address) {
    cuw_block before = {.label = ""}, after = before;
    cuw_blocks_before(address, &before);
    cuw_blocks_first(address, cuw_add(address, 2 * CUW_FENCE_GAP), NULL, NULL, &after);
    const cuw_block *nearer =
        distance(&before, address) <= distance(&after, address) ? &before : &after;
    size_t reach = nearer->layout == CUW_LAYOUT_FENCED ? CUW_FENCE_GAP : CUW_GRANULE;
    return distance(nearer, address) < reach ? *nearer : (cuw_block){.label = ""};
}

/* Whether a freed block's address has not been reused, either by a foreign allocation or by a new
 * host mapping. */
static bool is_still_stale(const cuw_block *block, uintptr_t address,
                           const cuw_attributes *attributes) {
    return attributes->space == CUW_SPACE_PAGEABLE ? !cuw_reach(address, 1, false)
                                                   : attributes->id == block->id;
}

static void ask_cuda(cuw_address_info *info, uintptr_t address, bool was_freed) {
    cuw_attributes attributes;
    info->unanswered = cuw_device->query(address, &attributes) != CUW_RESULT_OK;
    if (info->unanswered) {
        info->block = was_freed ? (cuw_block){.label = ""} : info->block;
    } else if (was_freed && is_still_stale(&info->block, address, &attributes)) {
        info->state = CUW_STATE_FREED;
    } else if (was_freed) {
        info->outdated = true;
    } else if (attributes.space != CUW_SPACE_PAGEABLE) {
        info->state = CUW_STATE_FOREIGN;
        info->block = (cuw_block){.base = attributes.base,
                                  .start = attributes.base,
                                  .bytes = attributes.bytes,
                                  .label = "",
                                  .device = (int16_t)attributes.device,
                                  .space = (uint8_t)attributes.space,
                                  .flags = CUW_IS_MAPPED};
    }
}

static void join_mappings(cuw_block *block) {
    for (cuw_block next; block->origin == CUW_ORIGIN_MAPPING &&
                         cuw_address_next_block(block, &next) &&
                         next.origin == CUW_ORIGIN_MAPPING && next.state == CUW_BLOCK_LIVE;)
        block->extent = block->bytes += next.bytes;
}

cuw_address_info cuw_address_find(uintptr_t address, unsigned how) {
    cuw_address_info info = {0};
    cuw_block *block = &info.block;
    bool found = how & CUW_ROOT_ONLY && address < CUW_IN_POOL
                     ? cuw_blocks_containing(address, block)
                     : cuw_blocks_innermost(address, block);
    /* Stack and heap addresses need no query of CUDA: had they been registered, the hooks would
     * have seen it. */
    if (!found && cuw_process.has_hooks && !(how & CUW_CONFIRM) &&
        cuw_host_memory_is_stack_or_heap(address))
        return (cuw_address_info){.block.label = ""};
    if (found)
        cuw_address_choose_nearer(block, address);
    else
        *block = close_neighbour(address);
    if (found && block->state == CUW_BLOCK_LIVE) {
        info.outdated = how & CUW_CONFIRM && !cuw_address_is_intact(block);
        info.state = info.outdated ? CUW_STATE_UNKNOWN : CUW_STATE_LIVE;
        join_mappings(block);
    } else if (found && (cuw_block_owns_addresses(block) || block->origin == CUW_ORIGIN_POOL) &&
               cuw_address_is_intact(block)) {
        info.state = CUW_STATE_FREED;
    } else if (address) {
        ask_cuda(&info, address, found);
    }
    return info;
}

void cuw_address_survey_host(cuw_address_info *info, const cuw_operand *operand, bool write,
                             bool probe) {
    const cuw_region *region = &operand->region;
    size_t span = cuw_region_span(region);
    if (info->state != CUW_STATE_UNKNOWN || !region->start)
        return;
    bool near_block = info->block.serial != 0;
    info->object = cuw_host_memory_object(region->start, span, operand->capacity);
    info->readable = true;
    info->probed = near_block || (probe && !info->object.on_heap);
    if (!info->probed)
        return;
    /* There may be unmapped pages between rows, so a region with gaps has only its first row
     * probed. */
    bool solid = cuw_region_solid(region);
    info->reach = cuw_reach(region->start, solid ? span : region->width, write);
    info->reach = !solid && info->reach == region->width ? span : info->reach;
    info->readable = info->reach || cuw_reach(region->start, 1, false);
}
