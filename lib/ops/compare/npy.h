/* The header of NumPy's .npy files, for arrays of numbers. */
#ifndef CUW_OPS_COMPARE_NPY_H
#define CUW_OPS_COMPARE_NPY_H

#include "base/text/text.h"

enum { CUW_NPY_DIMENSIONS = 32, CUW_NPY_HEADER_BYTES = 4096 };

typedef struct {
    cuw_type type;
    bool is_fortran; /* the first index runs fastest */
    size_t rank;
    size_t shape[CUW_NPY_DIMENSIONS];
} cuw_npy;

/* Adds all that comes before the elements. */
void cuw_npy_write(cuw_text *text, const cuw_npy *array);
/* Returns why these bytes are not a whole file, or null. Sets where the elements start. */
const char *cuw_npy_read(const char *file, size_t bytes, cuw_npy *array, size_t *start);

/* Whether both have the same type, and the same shape but for dimensions of one element. */
bool cuw_npy_alike(const cuw_npy *a, const cuw_npy *b);
/* Whether two arrays that are alike also keep their elements in the same order in memory. */
bool cuw_npy_same_order(const cuw_npy *a, const cuw_npy *b);
/* Copies the array's elements from Fortran's order to C's, or the other way round. */
void cuw_npy_reorder(const cuw_npy *array, const char *from, char *to);
/* As in "float64 of shape (3, 4)". */
void cuw_npy_describe(cuw_text *text, const cuw_npy *array);

#endif
