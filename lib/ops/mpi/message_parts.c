/* Groups the pieces of an MPI buffer into parts, one for each block. */
#include "ops/mpi/message_parts.h"
#include "base/assert.h"
#include "base/heap.h"
#include "base/reach.h"
#include "ops/copy.h"
#include "ops/lookup.h"

static uintptr_t end_of(const cuw_region *region) {
    return cuw_add(region->start, cuw_region_span(region));
}

/* The heap's records are consulted before the operating system, because the host side of a pair may
 * be protected and so look unmapped. */
static bool is_host_memory(uintptr_t address) {
    return cuw_host_memory_is_stack_or_heap(address) ||
           cuw_host_memory_object(address, 1, SIZE_MAX).what || cuw_reach(address, 1, false);
}

/* Returns an address in the block that the piece must be checked against, or 0 for ordinary host
 * memory. `home` describes the memory at the buffer's pointer. A displacement that leads into no
 * array counts as an overrun of `home`. */
static uintptr_t choose_owner(const cuw_message_piece *piece, uintptr_t pointer,
                              const cuw_address_info *home) {
    bool has_home = home->state != CUW_STATE_UNKNOWN;
    if (!piece->is_placed && has_home)
        return pointer;
    if (!has_home && !cuw_message_needs_check(piece->anchor, 1))
        return 0;
    cuw_address_info info = cuw_look_up(piece->anchor, 0);
    if (info.state == CUW_STATE_UNKNOWN)
        return has_home && !is_host_memory(piece->anchor) ? pointer : 0;
    bool is_homes_arena = has_home && info.block.depth < home->block.depth &&
                          cuw_block_root(&info.block) == cuw_block_root(&home->block);
    return is_homes_arena ? pointer : piece->anchor;
}

/* Returns whether a piece certainly lies in the same block as the previous piece, which saves a
 * look-up. */
static bool continues(const cuw_message_part *part, const cuw_message_piece *piece,
                      bool has_pools) {
    const cuw_message_piece *last = &part->pieces[part->piece_count - 1];
    return part->in_block && piece->is_placed && last->is_placed && !has_pools &&
           piece->anchor - part->block.base < part->block.bytes;
}

/* Appends the piece to the part. The array must have room behind the part's last piece. */
static void extend(cuw_message_part *part, const cuw_message_piece *piece) {
    cuw_message_piece *last = &part->pieces[part->piece_count - 1];
    cuw_region added = piece->region;
    uintptr_t start = cuw_min(part->hull.start, added.start);
    part->hull = cuw_region_linear(start, cuw_max(end_of(&part->hull), end_of(&added)) - start);
    if (cuw_region_solid(&last->region) && cuw_region_solid(&added) &&
        end_of(&last->region) == added.start) {
        last->region = cuw_region_linear(last->region.start, end_of(&added) - last->region.start);
    } else {
        last[1] = *piece;
        part->piece_count++;
    }
}

static cuw_message_part *add_part(cuw_message_buffer *buffer) {
    size_t count = buffer->part_count;
    if (!(count & (count - 1))) { /* The array is full at each power of two. */
        cuw_message_part *larger = cuw_heap_alloc(cuw_max(2 * count, 1) * sizeof *larger);
        if (!larger)
            return NULL;
        if (buffer->parts)
            memcpy(larger, buffer->parts, count * sizeof *larger);
        cuw_heap_free(buffer->parts);
        buffer->parts = larger;
    }
    return &buffer->parts[buffer->part_count++];
}

static int by_anchor(const void *a, const void *b) {
    uintptr_t first = ((const cuw_message_piece *)a)->anchor,
              second = ((const cuw_message_piece *)b)->anchor;
    return (first > second) - (first < second);
}

/* Appends the piece to the last part, or starts a new part. Returns false if memory has run out. */
static bool place(cuw_message_buffer *buffer, cuw_message_piece piece, const cuw_address_info *home,
                  bool has_pools) {
    cuw_message_part *last = buffer->part_count ? &buffer->parts[buffer->part_count - 1] : NULL;
    if (last && continues(last, &piece, has_pools)) {
        extend(last, &piece);
        return true;
    }
    uintptr_t owner = choose_owner(&piece, buffer->pointer, home);
    cuw_block block = !owner                     ? (cuw_block){0}
                      : owner == buffer->pointer ? home->block
                                                 : cuw_look_up(owner, 0).block;
    if (last && owner && last->in_block && last->block.base == block.base &&
        last->block.serial == block.serial) {
        extend(last, &piece);
        return true;
    }
    cuw_message_piece *slot = last ? last->pieces + last->piece_count : buffer->pieces;
    cuw_message_part *part = add_part(buffer);
    if (!part)
        return false;
    CUW_ASSERT(slot < buffer->pieces + buffer->piece_count);
    *slot = piece;
    *part = (cuw_message_part){
        slot,       1,     cuw_region_linear(piece.region.start, cuw_region_span(&piece.region)),
        owner != 0, block, .owner = owner};
    return true;
}

static void check_part(cuw_call *call, const char *name, bool writes, cuw_message_part *part) {
    cuw_address_info info;
    cuw_use use = {name, "buffer", writes ? "writes" : "reads", writes,
                   .operand = cuw_operand_of(part->hull, CUW_SIDE_ANY)};
    /* The program may have registered only some of its array. */
    if (part->block.origin == CUW_ORIGIN_REGISTERED)
        return;
    bool is_valid = cuw_check_use(call, &use, part->owner, &info);
    part->block = info.block;
    /* Stop checking the red zone and poison, so that no kernel is blamed for MPI's write. */
    if (!is_valid && writes)
        cuw_blocks_set_flags(&part->block, 0, CUW_HAS_REDZONE | CUW_HAS_POISON);
}

bool cuw_message_check_parts(cuw_call *call, const char *name, cuw_message_buffer *buffer) {
    cuw_address_info home = {0};
    if (cuw_message_needs_check(buffer->pointer, 1))
        home = cuw_look_up(buffer->pointer, 0);
    bool has_pools = cuw_blocks_count_in_pools() != 0;
    qsort(buffer->pieces, buffer->piece_count, sizeof *buffer->pieces, by_anchor);
    for (size_t i = 0; i < buffer->piece_count; i++)
        if (!place(buffer, buffer->pieces[i], &home, has_pools))
            return false;
    buffer->piece_count = 0;
    CUW_EACH_PART (part, buffer) {
        buffer->piece_count += part->piece_count;
        if (part->in_block)
            check_part(call, name, buffer->writes, part);
    }
    return true;
}
