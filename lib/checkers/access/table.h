/* The blocks as kernels see them: a sorted copy of the registry. Callers hold CUW_LOCK_ACCESS. */
#ifndef CUW_CHECKERS_ACCESS_TABLE_H
#define CUW_CHECKERS_ACCESS_TABLE_H

#include "ptx/instrument/checks.h"

typedef struct {
    uint64_t version; /* Grows when the entries change. */
    size_t count;     /* Does not include the sentinel after the last entry. */
    cuw_table_entry *entries;
    /* At least this many entries at each end are unchanged from the previous version. `kept_last`
     * includes the sentinel. */
    size_t kept_first, kept_last;
} cuw_table;

/* Brings the table up to date and returns it, or returns null if memory has run out. */
const cuw_table *cuw_table_current(void);

/* Returns the table as cuw_table_current last left it, or null. */
const cuw_table *cuw_table_latest(void);

/* Returns the last entry that starts at or before the address. A snapshot needs no lock for
 * this. */
const cuw_table_entry *cuw_table_find(const cuw_table *in, uintptr_t address);
/* Tells whether the pointer is the base of the entry's live block, and not also another's end. */
static inline bool cuw_table_is_only_base(const cuw_table_entry *entry, uintptr_t pointer) {
    return entry->size && entry->base == pointer && entry[-1].base + entry[-1].size != pointer;
}
/* Returns the live block that a pointer is likely to be used for, or null. */
const cuw_table_entry *cuw_table_home(const cuw_table *in, uintptr_t pointer);
/* Sets the range of unknown addresses around a pointer. Returns false if it lies in an entry. */
bool cuw_table_gap(uintptr_t pointer, uintptr_t *from, uintptr_t *to);
/* Notes that a kernel has used the pointer for the block at `base`, and for no other block. */
void cuw_table_learn(uintptr_t pointer, uintptr_t base);

#endif
