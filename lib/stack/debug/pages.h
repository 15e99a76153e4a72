/* Allocates memory directly with mmap, because a signal handler cannot call malloc. */
#ifndef CUW_STACK_DEBUG_PAGES_H
#define CUW_STACK_DEBUG_PAGES_H

#include "base/base.h"

/* Returns zeroed memory, or null. */
void *cuw_pages_map(size_t bytes);
/* Accepts null. */
void cuw_pages_unmap(const void *start, size_t bytes);

/* A growable array of items of one size. A zeroed struct is empty. Growing moves the items. */
typedef struct {
    void *items;
    size_t count, mapped_bytes;
} cuw_array;

/* Appends an item. If memory has run out, the item is silently dropped. */
void cuw_array_add(cuw_array *array, const void *item, size_t bytes);
void cuw_array_free(cuw_array *array);

#endif
