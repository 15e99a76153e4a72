/* The blocks as kernels see them: a sorted copy of the registry. Callers hold CUW_LOCK_ACCESS. */
#ifndef CUW_CHECKERS_ACCESS_TABLE_H
#define CUW_CHECKERS_ACCESS_TABLE_H

#include "ptx/instrument/checks.h"

typedef struct {
    uint64_t version; /* grows when the entries change */
    size_t count;     /* without the one that follows the last */
    cuw_table_entry *entries;
    /* At least so many entries at each end are those of the version before. The one that follows
     * the last counts too. */
    size_t kept_first, kept_last;
} cuw_table;

/* Brings it up to date. Null if memory has run out. */
const cuw_table *cuw_table_current(void);

/* As it was then, or null. */
const cuw_table *cuw_table_latest(void);

/* The last entry that starts at or before the address. Needs no lock for a copy of the table. */
const cuw_table_entry *cuw_table_find(const cuw_table *in, uintptr_t address);
/* Whether the pointer is the base of that entry's live block, and not also the end of another. */
static inline bool cuw_table_is_only_base(const cuw_table_entry *entry, uintptr_t pointer) {
    return entry->size && entry->base == pointer && entry[-1].base + entry[-1].size != pointer;
}
/* The live block that a pointer is likely to be used for, or else null. */
const cuw_table_entry *cuw_table_home(const cuw_table *in, uintptr_t pointer);
/* The unknown addresses around a pointer. False if it lies in an entry. */
bool cuw_table_gap(uintptr_t pointer, uintptr_t *from, uintptr_t *to);
/* A kernel has used the pointer for the block at `base`, and for no other. */
void cuw_table_learn(uintptr_t pointer, uintptr_t base);

#endif
