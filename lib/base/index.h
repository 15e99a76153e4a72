/* An ordered map from addresses to records. The keys are packed in sorted pages, so a search among
 * a million keys has only a few cache misses, where a binary tree has one at each lower level. */
#ifndef CUW_BASE_INDEX_H
#define CUW_BASE_INDEX_H

#include "base/base.h"

/* A zeroed cuw_index is empty. */
typedef struct {
    uintptr_t *firsts; /* The first key of each page. */
    struct cuw_index_page **pages, *spare;
    size_t count, room;
    /* The position of the latest result of cuw_index_after. It may be stale. */
    size_t last_page, last_slot;
} cuw_index;

/* Allocates the memory for one insertion, so that the insertion cannot fail. Returns false if
 * memory has run out. */
bool cuw_index_reserve(cuw_index *index);
/* The key must not be in the index, and cuw_index_reserve must have succeeded first. */
void cuw_index_insert(cuw_index *index, uintptr_t key, void *record);
/* The key must be in the index. */
void cuw_index_remove(cuw_index *index, uintptr_t key);

/* Returns the record of the last key at or before the address, or null. */
void *cuw_index_before(const cuw_index *index, uintptr_t address);
/* Returns the record of the first key after the address, or null. It needs no search if the address
 * is the key of its previous result, as in an iteration. */
void *cuw_index_after(cuw_index *index, uintptr_t address);

#endif
