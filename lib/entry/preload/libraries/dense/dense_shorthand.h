/* Shorthand for describing operands in blas.c and solver.c. The macros expect a variable `call`
 * that points to the dense_call. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_DENSE_DENSE_SHORTHAND_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_DENSE_DENSE_SHORTHAND_H

#include "entry/preload/libraries/dense/dense.h"

enum {
    READ = CUW_OPERAND_IS_READ,
    WRITTEN = CUW_OPERAND_IS_WRITTEN,
    UPDATED = CUW_OPERAND_IS_UPDATED,
    PARTLY_WRITTEN = CUW_OPERAND_MAY_BE_UPDATED,
    PARTLY_UPDATED = CUW_OPERAND_IS_PARTLY_UPDATED,
    SCRATCH = CUW_OPERAND_IS_SCRATCH,
    DESTROYED = CUW_OPERAND_IS_DESTROYED
};

#define HAS(name) dense_has(call->arguments.function->signature.present, DENSE_##name)
#define MATRIX(array, rows, columns, effect) \
    dense_matrix(call, DENSE_##array, DENSE_##rows, DENSE_##columns, effect)
#define VECTOR(array, length, effect) dense_vector(call, DENSE_##array, DENSE_##length, effect)
#define SINGLE(array, effect) dense_vector(call, DENSE_##array, DENSE_NONE, effect)

/* Returns the size of the square matrix that multiplies an m by n one: m if `side` is left, and n
 * if it is right. */
static inline dense_parameter dense_order_on_side(const dense_call *call) {
    return ARGUMENT(side) ? DENSE_n : DENSE_m;
}

/* Adds the pivots of an LU factorisation. LAPACK has no routines that do without them. */
static inline void dense_pivots(dense_call *call, dense_parameter length, unsigned effect) {
    if (ARGUMENT(ipiv))
        dense_vector(call, DENSE_ipiv, length, effect);
    else if (library_computes())
        call->lacks = " without pivots";
}

/* Describes getrs and potrs, which solve a system with the factors from getrf or potrf. */
static inline void dense_describe_solve(dense_call *call) {
    MATRIX(A, n, n, READ);
    if (HAS(ipiv))
        dense_pivots(call, DENSE_n, READ);
    MATRIX(B, n, nrhs, UPDATED);
    SINGLE(info, WRITTEN);
}

#endif
