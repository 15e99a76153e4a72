/* Reads and writes the headers of NumPy's .npy files, for arrays of numbers. */
#ifndef CUW_OPS_COMPARE_NPY_H
#define CUW_OPS_COMPARE_NPY_H

#include "base/text/text.h"

enum { CUW_NPY_DIMENSIONS = 32, CUW_NPY_HEADER_BYTES = 4096 };

typedef struct {
    cuw_type type;
    bool is_fortran; /* The first index varies fastest. */
    size_t rank;
    size_t shape[CUW_NPY_DIMENSIONS];
} cuw_npy;

/* Appends the file's header, which is everything before the elements. */
void cuw_npy_write(cuw_text *text, const cuw_npy *array);
/* Parses a file, and sets `start` to the offset of its elements. Returns null, or the reason why
 * the file is invalid or incomplete. */
const char *cuw_npy_read(const char *file, size_t bytes, cuw_npy *array, size_t *start);

/* Returns whether the arrays have the same type and shape, ignoring dimensions of size 1. */
bool cuw_npy_alike(const cuw_npy *a, const cuw_npy *b);
/* Returns whether two arrays that pass cuw_npy_alike also store their elements in the same
 * order. */
bool cuw_npy_same_order(const cuw_npy *a, const cuw_npy *b);
/* Copies the array's elements from Fortran's order to C's, or the other way round. */
void cuw_npy_reorder(const cuw_npy *array, const char *from, char *to);
/* Appends a description such as "float64 of shape (3, 4)". */
void cuw_npy_describe(cuw_text *text, const cuw_npy *array);

#endif
