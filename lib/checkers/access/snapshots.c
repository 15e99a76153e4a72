/* A chain of snapshots of the block table, each stored as a difference from the previous one. */
#include "checkers/access/snapshots.h"
#include "base/heap.h"
#include "base/locks.h"
#include <string.h>

struct cuw_snapshot {
    size_t users;    /* References by launches, by the next snapshot, and by `latest`. */
    cuw_table table; /* Its `entries` are null until they are needed. */
    size_t capacity; /* How many entries `table` has room for. */
    /* Null once the table is complete, or if it keeps no earlier entries. */
    cuw_snapshot *previous;
    cuw_table_entry changed[];
};

static cuw_snapshot *latest;

void cuw_snapshot_release(cuw_snapshot *snapshot) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    for (cuw_snapshot *previous; snapshot && !--snapshot->users; snapshot = previous) {
        previous = snapshot->previous;
        cuw_heap_free(snapshot->table.entries);
        cuw_heap_free(snapshot);
    }
}

static size_t count_changed(const cuw_table *table) {
    CUW_ASSERT(table->kept_first + table->kept_last <= table->count + 1);
    return table->count + 1 - table->kept_first - table->kept_last;
}

static cuw_snapshot *add_snapshot(cuw_table table) {
    if (!latest || latest->table.version + 1 != table.version)
        table.kept_first = table.kept_last = 0;
    size_t bytes = count_changed(&table) * sizeof *table.entries;
    cuw_snapshot *added = cuw_heap_alloc(sizeof *added + bytes);
    if (!added)
        return NULL;
    memcpy(added->changed, table.entries + table.kept_first, bytes);
    table.entries = NULL;
    *added = (cuw_snapshot){1, table};
    if (table.kept_first || table.kept_last)
        added->previous = latest;
    else
        cuw_snapshot_release(latest);
    return latest = added;
}

cuw_snapshot *cuw_snapshot_take(void) {
    const cuw_table *table = cuw_table_current();
    if (!table || ((!latest || latest->table.version != table->version) && !add_snapshot(*table)))
        return NULL;
    latest->users++;
    return latest;
}

/* Builds the snapshot's full table from that of the previous snapshot, which must be complete. It
 * takes over the previous entries if nobody else needs them. */
static bool complete(cuw_snapshot *own) {
    cuw_snapshot *previous = own->previous;
    cuw_table *table = &own->table;
    const cuw_table_entry *old = previous ? previous->table.entries : NULL;
    if (previous && previous->users == 1 && previous->capacity > table->count) {
        table->entries = previous->table.entries;
        own->capacity = previous->capacity;
        previous->table.entries = NULL;
    } else {
        own->capacity = table->count + table->count / 4 + 1;
        if (!(table->entries = cuw_heap_alloc(own->capacity * sizeof *old)))
            return false;
        if (old)
            memcpy(table->entries, old, table->kept_first * sizeof *old);
    }
    if (old)
        memmove(table->entries + table->count + 1 - table->kept_last,
                old + previous->table.count + 1 - table->kept_last, table->kept_last * sizeof *old);
    memcpy(table->entries + table->kept_first, own->changed, count_changed(table) * sizeof *old);
    cuw_snapshot_release(previous);
    own->previous = NULL;
    return true;
}

const cuw_table *cuw_snapshot_table(cuw_snapshot *snapshot) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    while (!snapshot->table.entries) {
        cuw_snapshot *oldest = snapshot;
        while (oldest->previous && !oldest->previous->table.entries)
            oldest = oldest->previous;
        if (!complete(oldest))
            return NULL;
    }
    return &snapshot->table;
}
