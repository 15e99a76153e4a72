/* Keeps a worker's list of deferred atomic updates. deferred.h explains the method. */
#include "ptx/execute/schedule/deferred.h"
#include "base/heap.h"
#include <string.h>

void cuw_deferred_note_range(cuw_deferred *list, struct cuw_noted_range range) {
    struct cuw_noted_range *neighbour = NULL;
    for (struct cuw_noted_range *at = list->ranges; at < list->ranges + list->range_count; at++)
        if (at->is_updated != range.is_updated)
            list->is_forbidden |= at->from < range.to && range.from < at->to;
        else if (at->from <= range.to && range.from <= at->to)
            neighbour = at;
    if (neighbour) {
        neighbour->from = cuw_min(neighbour->from, range.from);
        neighbour->to = cuw_max(neighbour->to, range.to);
    } else if (list->range_count < CUW_MOST_NOTED_RANGES) {
        list->ranges[list->range_count++] = range;
    } else {
        list->is_forbidden = true;
    }
}

bool cuw_deferred_reserve(cuw_deferred *list, size_t count) {
    enum { FIRST_CAPACITY = 1 << 10, LARGEST_CAPACITY = 1 << 19 };
    if (list->is_forbidden || list->count + count <= list->capacity)
        return !list->is_forbidden;
    size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
    cuw_deferred_update *larger =
        capacity <= LARGEST_CAPACITY ? cuw_heap_alloc(capacity * sizeof *larger) : NULL;
    if (!larger)
        return false;
    if (list->count)
        memcpy(larger, list->updates, list->count * sizeof *larger);
    cuw_heap_free(list->updates);
    list->updates = larger;
    list->capacity = capacity;
    return true;
}

void cuw_deferred_apply(cuw_deferred *list) {
    for (size_t i = 0; i < list->count; i++)
        list->updates[i].kind->apply(&list->updates[i]);
    list->count = 0;
}
