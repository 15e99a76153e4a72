/* Builds layouts, and keeps them short by describing repeated pieces as strided regions. */
#include "entry/preload/mpi/layout.h"
#include "base/heap.h"

enum { MOST_PIECES = 1 << 22 };

static void append(mpi_layout *into, cuw_message_piece piece) {
    if (into->count == into->capacity) {
        size_t capacity = cuw_max(2 * into->capacity, 1);
        cuw_message_piece *larger =
            capacity <= MOST_PIECES ? cuw_heap_alloc(capacity * sizeof *larger) : NULL;
        if (!larger) {
            into->has_failed = true;
            return;
        }
        if (into->count)
            memcpy(larger, into->pieces, into->count * sizeof *larger);
        cuw_heap_free(into->pieces);
        into->pieces = larger;
        into->capacity = capacity;
    }
    into->pieces[into->count++] = piece;
}

void hook_mpi_add_bytes(mpi_layout *into, uintptr_t start, size_t bytes) {
    if (bytes)
        append(into, (cuw_message_piece){cuw_region_linear(start, bytes), start});
}

/* Merges rows that touch or overlap, and merges layers whose rows continue at the same pitch. */
static cuw_region simplified(cuw_region region) {
    if (region.layers > 1 && region.slice == cuw_bytes(region.pitch, region.rows))
        region = cuw_region_2d(region.start, region.pitch, region.width,
                               cuw_bytes(region.rows, region.layers));
    while (region.rows > 1 && region.pitch <= region.width) {
        size_t width = cuw_add(cuw_bytes(region.rows - 1, region.pitch), region.width);
        region = region.layers == 1
                     ? cuw_region_linear(region.start, width)
                     : cuw_region_2d(region.start, region.slice, width, region.layers);
    }
    return region;
}

/* Extends the region to `count` copies of itself, `step` bytes apart. Returns false if one region
 * cannot describe them: its rows must stay in ascending order, in at most three dimensions. */
static bool repeat(cuw_region *region, size_t count, size_t step) {
    cuw_region old = *region;
    if (count == 1 || !step)
        return true;
    if (old.rows == 1)
        *region = cuw_region_2d(old.start, step, old.width, count);
    else if (old.layers == 1 && step >= cuw_region_span(&old))
        *region = (cuw_region){old.start, old.width, old.rows, count, old.pitch, step};
    else if (old.layers == 1 && cuw_add(cuw_bytes(count - 1, step), old.width) <= old.pitch)
        *region = (cuw_region){old.start, old.width, count, old.rows, step, old.pitch};
    else if (old.layers > 1 && step == cuw_bytes(old.slice, old.layers))
        region->layers = cuw_bytes(old.layers, count);
    else
        return false;
    *region = simplified(*region);
    return true;
}

static size_t magnitude(int64_t value) {
    return value < 0 ? -(size_t)value : (size_t)value;
}

static void add_piece(mpi_layout *into, cuw_message_piece piece, mpi_copies copies) {
    size_t count = (size_t)copies.count, step = magnitude(copies.stride);
    piece.anchor += copies.offset;
    piece.is_placed |= copies.is_placed;
    piece.region.start += copies.offset - (copies.stride < 0 ? (count - 1) * step : 0);
    if (repeat(&piece.region, count, step))
        count = 1;
    for (size_t i = 0; i < count && !into->has_failed; i++, piece.region.start += step)
        append(into, piece);
}

void hook_mpi_add_copies(mpi_layout *into, const mpi_layout *from, mpi_copies copies) {
    if (copies.count <= 0)
        return;
    into->has_failed |= from->has_failed;
    for (size_t i = 0; i < from->count && !into->has_failed; i++)
        add_piece(into, from->pieces[i], copies);
}

static size_t widest_piece(const mpi_layout *layout) {
    size_t widest = 0;
    for (size_t i = 0; i < layout->count; i++)
        widest = cuw_max(widest, cuw_region_span(&layout->pieces[i].region));
    return widest;
}

void hook_mpi_add_strided(mpi_layout *into, const mpi_layout *from, mpi_copies copies) {
    if (copies.count == 2 && magnitude(copies.stride) > widest_piece(from)) {
        copies.count = 1;
        hook_mpi_add_copies(into, from, copies);
        copies.offset += (uintptr_t)copies.stride;
        copies.is_placed = true;
    }
    hook_mpi_add_copies(into, from, copies);
}

void hook_mpi_free_layout(mpi_layout *layout) {
    cuw_heap_free(layout->pieces);
    *layout = (mpi_layout){0};
}
