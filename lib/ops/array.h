/* Tracks CUDA arrays. Each array is recorded as a block with contiguous rows. On a GPU an array has
 * no address, so its block gets an invented address that no real memory can have. */
#ifndef CUW_OPS_ARRAY_H
#define CUW_OPS_ARRAY_H

#include "core/call.h"

typedef struct {
    uintptr_t base;
    size_t element_bytes;
    size_t width, height, depth; /* In elements. A height or depth of 0 counts as 1. */
} cuw_array;

static inline size_t cuw_array_bytes(const cuw_array *array) {
    return cuw_bytes(cuw_bytes(array->width, array->element_bytes),
                     cuw_bytes(cuw_max(array->height, 1), cuw_max(array->depth, 1)));
}

/* Records the array, at an invented address if its base is 0. Returns false if memory has run
 * out. */
CUW_SHARED bool cuw_arrays_add(cuw_call *call, const void *handle, cuw_array array);
/* Also finds a freed array, until its handle is forgotten or added again. */
CUW_SHARED bool cuw_arrays_find(const void *handle, cuw_array *found);
CUW_SHARED void cuw_arrays_forget(const void *handle);

/* Returns the source or destination of a copy. `at` and `size` are in bytes, rows and layers. The
 * operand is opaque if the array is unknown. A range that exceeds the array is reported, which sets
 * the call's result. */
CUW_SHARED cuw_operand cuw_arrays_operand(cuw_call *call, const void *handle, const size_t at[3],
                                          const size_t size[3]);

#endif
