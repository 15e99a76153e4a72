/* Memory straight from mmap, because a signal handler cannot call malloc. */
#ifndef CUW_STACK_DEBUG_PAGES_H
#define CUW_STACK_DEBUG_PAGES_H

#include "base/base.h"

/* Zeroed memory, or null. */
void *cuw_pages_map(size_t bytes);
/* Null is allowed. */
void cuw_pages_unmap(const void *start, size_t bytes);

/* Starts as all zeros. Its items have one size, and move when it grows. */
typedef struct {
    void *items;
    size_t count, mapped_bytes;
} cuw_array;

/* If memory has run out, the item is left out. */
void cuw_array_add(cuw_array *array, const void *item, size_t bytes);
void cuw_array_free(cuw_array *array);

#endif
