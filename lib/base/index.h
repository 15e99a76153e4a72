/* An ordered map from addresses to records. Its keys lie packed in sorted pages, so a search among
 * a million waits for memory a few times, where a tree's waits at each of its lower levels. */
#ifndef CUW_BASE_INDEX_H
#define CUW_BASE_INDEX_H

#include "base/base.h"

/* All zero is an empty one. */
typedef struct {
    uintptr_t *firsts; /* each page's first key */
    struct cuw_index_page **pages, *spare;
    size_t count, room;
    size_t last_page, last_slot; /* of the latest answer of cuw_index_after; may be stale */
} cuw_index;

/* Takes the memory for one insertion, so that it cannot fail. False if there is none. */
bool cuw_index_reserve(cuw_index *index);
/* The key is a new one. */
void cuw_index_insert(cuw_index *index, uintptr_t key, void *record);
/* The key is in the index. */
void cuw_index_remove(cuw_index *index, uintptr_t key);

/* The record of the last key at or before the address, and of the first after it; or null. */
void *cuw_index_before(const cuw_index *index, uintptr_t address);
/* Given the key of its latest answer, as in a walk, it needs no search. */
void *cuw_index_after(cuw_index *index, uintptr_t address);

#endif
