/* CUDA arrays. Each is a block with its rows side by side; on a GPU, at addresses that no memory
 * has. */
#ifndef CUW_OPS_ARRAY_H
#define CUW_OPS_ARRAY_H

#include "core/call.h"

typedef struct {
    uintptr_t base;
    size_t element_bytes;
    size_t width, height, depth; /* in elements; the last two may be 0, which counts as 1 */
} cuw_array;

static inline size_t cuw_array_bytes(const cuw_array *array) {
    return cuw_bytes(cuw_bytes(array->width, array->element_bytes),
                     cuw_bytes(cuw_max(array->height, 1), cuw_max(array->depth, 1)));
}

/* Adopts it. With no base, it is given one. False if memory has run out. */
CUW_SHARED bool cuw_arrays_add(cuw_call *call, const void *handle, cuw_array array);
/* One that has been freed is found until its handle is forgotten, or added again. */
CUW_SHARED bool cuw_arrays_find(const void *handle, cuw_array *found);
CUW_SHARED void cuw_arrays_forget(const void *handle);

/* One end of a copy, at an offset in bytes, rows and layers. It is opaque if the array is not
 * known. If it leaves the array, that is reported and the call has a result. */
CUW_SHARED cuw_operand cuw_arrays_operand(cuw_call *call, const void *handle, const size_t at[3],
                                          const size_t size[3]);

#endif
