/* Defers atomic updates, so that a kernel that sums with atomics can run on several cores.
 *
 * Float addition is not associative, so repeatable results need the atomic updates to be made in
 * block order. Waiting for the worker's turn at each update would serialise the kernel. But if no
 * thread can see a sum before the kernel ends, the worker can append its updates to a list, keep
 * running, and apply the list when its turn has come. To know that its own threads see no sum, the
 * worker records the ranges of addresses that it updates, and those that it uses in other ways. If
 * the two kinds overlap, or there are too many ranges, it waits for its turn and stops
 * deferring. */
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
    /* Is set when deferring has become unsafe. It stays set for the rest of the launch. */
    bool is_forbidden;
    size_t range_count;
    struct cuw_noted_range {
        uint64_t from, to;
        bool is_updated;
    } ranges[CUW_MOST_NOTED_RANGES];
} cuw_deferred;

/* Records a range that the worker may use from here on, either for deferred updates or for other
 * accesses. */
void cuw_deferred_note_range(cuw_deferred *list, struct cuw_noted_range range);
/* Makes room for `count` more updates. Returns false if there is none, or deferring is
 * forbidden. */
bool cuw_deferred_reserve(cuw_deferred *list, size_t count);
void cuw_deferred_apply(cuw_deferred *list);

#endif
