/* A product of cuSPARSE: C = alpha op(A) op(B) + beta C, for a sparse A. A vector is a matrix with
 * one column. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_SPARSE_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_SPARSE_H

#include "entry/preload/libraries/library.h"
#include "entry/preload/libraries/numbers.h"

typedef enum { SPARSE_CSR = 1, SPARSE_CSC, SPARSE_COO } sparse_format;
typedef enum { SPARSE_PLAIN, SPARSE_TRANSPOSED, SPARSE_CONJUGATED } sparse_operation;

/* The indices of the operands. SPARSE_MAJOR holds the row offsets for CSR, the column offsets for
 * CSC, and the row indices for COO. SPARSE_MINOR holds each entry's other index. */
enum {
    SPARSE_MAJOR,
    SPARSE_MINOR,
    SPARSE_VALUES,
    SPARSE_B,
    SPARSE_C,
    SPARSE_ALPHA,
    SPARSE_BETA,
    SPARSE_OPERANDS
};

typedef struct {
    int64_t rows, columns, row_step, column_step; /* The steps count elements. */
} sparse_dense_matrix;

typedef struct {
    sparse_format format;
    int64_t rows, columns, entries, index_base;
    size_t index_bytes[2];
    sparse_operation on_a, on_b;
    sparse_dense_matrix b, c; /* `b` describes op(B), with any transposition applied. */
    number_type type;
    /* The bytes of alpha and beta, if they were read from host memory. */
    double complex scalars[2];
} sparse_product;

/* Defined in sparse_host.c. The arguments are a sparse_product. */
cuw_library_computation sparse_compute;

#endif
