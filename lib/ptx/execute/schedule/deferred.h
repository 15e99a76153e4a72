/* Lets the blocks of a kernel that sums with atomics run on several cores.
 *
 * The order of float sums shows in their result, so they must be made in the order of the blocks.
 * But if no thread can see a sum before the kernel ends, a worker need not wait for its turn. It
 * lists its updates, and makes them when its turn has come. */
#ifndef CUW_PTX_EXECUTE_SCHEDULE_DEFERRED_H
#define CUW_PTX_EXECUTE_SCHEDULE_DEFERRED_H

#include "base/base.h"

typedef struct {
    const struct cuw_update_kind *kind;
    uintptr_t host;
    uint64_t operand;
} cuw_deferred_update;

typedef struct cuw_update_kind {
    void (*apply)(const cuw_deferred_update *update);
} cuw_update_kind;

enum { CUW_MOST_NOTED_RANGES = 64 };

/* One worker's list, which is zeroed at first. */
typedef struct {
    size_t count, capacity;
    cuw_deferred_update *updates;
    /* Once the worker has used the memory of its updates in any other way, it defers no more. */
    bool is_forbidden;
    size_t range_count;
    struct cuw_noted_range {
        uint64_t from, to;
        bool is_updated;
    } ranges[CUW_MOST_NOTED_RANGES];
} cuw_deferred;

/* The worker may use these addresses from now on, for such updates or for anything else. */
void cuw_deferred_note_range(cuw_deferred *list, struct cuw_noted_range range);
/* Returns false if the list cannot take that many more. */
bool cuw_deferred_reserve(cuw_deferred *list, size_t count);
void cuw_deferred_apply(cuw_deferred *list);

#endif
