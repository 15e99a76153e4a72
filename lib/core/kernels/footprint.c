/* Builds, searches and intersects the sorted lists of extents that make up a footprint. */
#include "core/kernels/footprint.h"
#include "base/heap.h"

static uintptr_t end_of(const cuw_extent *extent) {
    return extent->start + extent->bytes;
}

bool cuw_extents_append(cuw_extents *list, cuw_extent added) {
    cuw_extent *last = list->at ? &list->at[list->count - 1] : NULL;
    if (last && end_of(last) == added.start && last->bits == added.bits &&
        last->site == added.site && last->bytes < INT32_MAX) {
        last->bytes += added.bytes;
        return true;
    }
    if (!last || !(list->count & (list->count - 1))) {
        cuw_extent *larger = cuw_heap_alloc(cuw_max(2 * list->count, 1) * sizeof *larger);
        if (!larger)
            return false;
        if (last)
            memcpy(larger, list->at, list->count * sizeof *larger);
        cuw_heap_free(list->at);
        list->at = larger;
    }
    list->at[list->count++] = added;
    return true;
}

size_t cuw_extents_skip(const cuw_extents *list, size_t from, uintptr_t address) {
    for (size_t end = list->count; from < end;) {
        size_t middle = from + (end - from) / 2;
        if (end_of(&list->at[middle]) <= address)
            from = middle + 1;
        else
            end = middle;
    }
    return from;
}

/* Returns the bytes that the lowest run of set bits stands for. `bits` is not 0. */
static cuw_region first_run(uintptr_t word, uint64_t bits) {
    unsigned skipped = (unsigned)__builtin_ctzll(bits);
    uint64_t gaps = ~(bits >> skipped);
    return cuw_region_linear(word + skipped,
                             gaps ? (size_t)__builtin_ctzll(gaps) : CUW_EXTENT_WORD);
}

bool cuw_extents_find(const cuw_extents *list, const cuw_region *region, cuw_overlap *found) {
    uintptr_t end = region->start + cuw_region_span(region);
    for (size_t i = cuw_extents_skip(list, 0, region->start);
         i < list->count && list->at[i].start < end; i++)
        for (uintptr_t at = cuw_max(list->at[i].start, region->start);
             at < cuw_min(end_of(&list->at[i]), end);) {
            uintptr_t word = cuw_round_down(at, CUW_EXTENT_WORD);
            uint64_t bits = list->at[i].bits & UINT64_MAX << (at - word);
            cuw_region run =
                bits ? first_run(word, bits) : cuw_region_linear(word + CUW_EXTENT_WORD, 0);
            if (bits && cuw_regions_overlap(&run, region)) {
                *found =
                    (cuw_overlap){{&list->at[i]}, run.start, cuw_min(run.width, end - run.start)};
                return true;
            }
            at = run.start + run.width;
        }
    return false;
}

bool cuw_extents_next_overlap(const cuw_extents *a, const cuw_extents *b, size_t places[2],
                              cuw_overlap *found) {
    while (places[0] < a->count && places[1] < b->count) {
        const cuw_extent *first = &a->at[places[0]], *second = &b->at[places[1]];
        if (end_of(first) <= second->start) {
            places[0] = cuw_extents_skip(a, places[0] + 1, second->start);
        } else if (end_of(second) <= first->start) {
            places[1] = cuw_extents_skip(b, places[1] + 1, first->start);
        } else {
            places[end_of(second) < end_of(first)]++;
            if (!(first->bits & second->bits))
                continue;
            cuw_region run =
                first_run(cuw_max(first->start, second->start), first->bits & second->bits);
            *found = (cuw_overlap){{first, second}, run.start, run.width};
            return true;
        }
    }
    return false;
}

bool cuw_extents_cover(const cuw_extents *outer, const cuw_extents *inner) {
    size_t next = 0;
    for (size_t i = 0; i < inner->count; i++)
        for (uintptr_t at = inner->at[i].start; at < end_of(&inner->at[i]);
             at = end_of(&outer->at[next])) {
            while (next < outer->count && end_of(&outer->at[next]) <= at)
                next++;
            if (next == outer->count || outer->at[next].start > at ||
                inner->at[i].bits & ~outer->at[next].bits)
                return false;
        }
    return true;
}
