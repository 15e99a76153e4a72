/* Describes the operands of cuBLAS's routines. All routines with operands of the same shape share
 * one function. */
#include "entry/preload/libraries/dense/dense_shorthand.h"
#include "entry/preload/next.h"
#include <dlfcn.h>
#include <driver_types.h>
#include <string.h>

/* ---- Level 1, where a length that is not positive is no error ---- */

static void allow_any_length(dense_call *call) {
    ARGUMENT(n) = ARGUMENT(n) > 0 ? ARGUMENT(n) : 0;
    call->is_invalid = false;
}

/* Routines with one vector also do nothing for an increment that is not positive. */
static void allow_any_increment(dense_call *call) {
    ARGUMENT(n) = ARGUMENT(incx) > 0 ? ARGUMENT(n) : 0;
    allow_any_length(call);
}

static void reduction(dense_call *call) {
    allow_any_increment(call);
    VECTOR(x, n, READ);
    dense_vector(call, HAS(index) ? DENSE_index : DENSE_result, DENSE_NONE, WRITTEN);
}

static void scal(dense_call *call) {
    allow_any_increment(call);
    VECTOR(x, n, UPDATED);
}

static void two_vectors(dense_call *call, unsigned on_x, unsigned on_y) {
    allow_any_length(call);
    VECTOR(x, n, on_x);
    VECTOR(y, n, on_y);
}

static void dot(dense_call *call) {
    two_vectors(call, READ, READ);
    SINGLE(result, WRITTEN);
}

static void axpy(dense_call *call) {
    two_vectors(call, READ, UPDATED);
}

static void copy(dense_call *call) {
    two_vectors(call, READ, WRITTEN);
}

static void exchange(dense_call *call) {
    two_vectors(call, UPDATED, UPDATED);
}

/* ---- Level 2 ---- */

static void need_increments(dense_call *call) {
    call->is_invalid |= !ARGUMENT(incx) || (HAS(incy) && !ARGUMENT(incy));
}

/* Adds a band matrix, stored as n columns of `rows` elements. The corners outside the matrix need
 * not be stored, so the last column may be shorter. The band is therefore added twice: n - 1 full
 * columns, and n columns of `rows_of_last` elements. */
static void band(dense_call *call, int64_t rows, int64_t rows_of_last, dense_parameter width) {
    call->is_invalid |= ARGUMENT(lda) < rows;
    if (ARGUMENT(n) > 1)
        dense_add_array(call, DENSE_A, rows, ARGUMENT(n) - 1, DENSE_n, width, READ);
    dense_add_array(call, DENSE_A, rows_of_last, ARGUMENT(n), DENSE_n, width, READ);
}

/* Adds an n by n matrix that is stored in full, as a band, or as a packed triangle. */
static void square_matrix(dense_call *call, unsigned effect) {
    int64_t n = ARGUMENT(n);
    need_increments(call);
    if (HAS(AP))
        dense_add_array(call, DENSE_AP, n * (n + 1) / 2, 1, DENSE_n, DENSE_NONE, effect);
    else if (HAS(k))
        band(call, ARGUMENT(k) + 1, ARGUMENT(uplo) ? ARGUMENT(k) + 1 : 1, DENSE_k);
    else
        MATRIX(A, n, n, effect);
}

static void gemv(dense_call *call) {
    int64_t rows = ARGUMENT(kl) + ARGUMENT(ku) + 1,
            last = ARGUMENT(ku) + 1 + ARGUMENT(m) - ARGUMENT(n);
    need_increments(call);
    if (HAS(kl))
        band(call, rows, last < 1 ? 1 : last < rows ? last : rows, DENSE_kl);
    else
        MATRIX(A, m, n, READ);
    dense_vector(call, DENSE_x, ARGUMENT(trans) ? DENSE_m : DENSE_n, READ);
    dense_vector(call, DENSE_y, ARGUMENT(trans) ? DENSE_n : DENSE_m, dense_scaled_effect(call));
}

static void symv(dense_call *call) {
    square_matrix(call, READ);
    VECTOR(x, n, READ);
    VECTOR(y, n, dense_scaled_effect(call));
}

static void trmv(dense_call *call) {
    square_matrix(call, READ);
    VECTOR(x, n, UPDATED);
}

static void ger(dense_call *call) {
    need_increments(call);
    VECTOR(x, m, READ);
    VECTOR(y, n, READ);
    MATRIX(A, m, n, UPDATED);
}

static void syr(dense_call *call) {
    VECTOR(x, n, READ);
    if (HAS(y))
        VECTOR(y, n, READ);
    square_matrix(call, PARTLY_WRITTEN);
}

/* ---- Level 3 ---- */

/* Adds an input matrix that is `rows` by `columns` after any transposition. If the `scalar` that
 * multiplies it is zero, the matrix is not read, and may be null. */
static void factor(dense_call *call, dense_parameter array, bool is_transposed,
                   dense_parameter rows, dense_parameter columns, dense_parameter scalar) {
    dense_parameter first = is_transposed ? columns : rows, second = is_transposed ? rows : columns;
    const int64_t *values = call->arguments.values;
    dense_add_array(call, array, values[first], dense_is_zero(call, scalar) ? 0 : values[second],
                    first, second, READ);
}

static void gemm(dense_call *call) {
    factor(call, DENSE_A, ARGUMENT(trans), DENSE_m, DENSE_k, DENSE_alpha);
    factor(call, DENSE_B, ARGUMENT(transb), DENSE_k, DENSE_n, DENSE_alpha);
    MATRIX(C, m, n, dense_scaled_effect(call));
}

static void matrix_on_side(dense_call *call) {
    dense_matrix(call, DENSE_A, dense_order_on_side(call), dense_order_on_side(call), READ);
}

static void symm(dense_call *call) {
    matrix_on_side(call);
    MATRIX(B, m, n, READ);
    MATRIX(C, m, n, dense_scaled_effect(call));
}

static void syrk(dense_call *call) {
    factor(call, DENSE_A, ARGUMENT(trans), DENSE_n, DENSE_k, DENSE_alpha);
    if (HAS(B))
        factor(call, DENSE_B, ARGUMENT(trans), DENSE_n, DENSE_k, DENSE_alpha);
    MATRIX(C, n, n, PARTLY_WRITTEN);
}

static void trsm(dense_call *call) {
    factor(call, DENSE_A, false, dense_order_on_side(call), dense_order_on_side(call), DENSE_alpha);
    MATRIX(B, m, n, UPDATED);
}

static void trmm(dense_call *call) {
    matrix_on_side(call);
    MATRIX(B, m, n, READ);
    MATRIX(C, m, n, WRITTEN);
}

/* The trmm of BLAS works in place, so B is first copied to C. */
static const char *compute_trmm(dense_member *member) {
    const char *failure = dense_call_other(member, "lacpy", "all m n B ldb C ldc");
    return failure ? failure : dense_call_routine(member);
}

/* ---- Routines that BLAS lacks ---- */

/* If the scalars are in device memory, we cannot see a zero, so a null matrix is the only sign that
 * its term is left out. */
static void geam(dense_call *call) {
    bool knows_scalars = !call->handle->settings[LIBRARY_POINTER_MODE];
    if (knows_scalars || ARGUMENT(A))
        factor(call, DENSE_A, ARGUMENT(trans), DENSE_m, DENSE_n, DENSE_alpha);
    if (knows_scalars || ARGUMENT(B))
        factor(call, DENSE_B, ARGUMENT(transb), DENSE_m, DENSE_n, DENSE_beta);
    MATRIX(C, m, n, WRITTEN);
}

static double complex term_of(const dense_member *member, dense_parameter scalar,
                              dense_parameter array, int64_t operation, int64_t row,
                              int64_t column) {
    enum { CONJUGATED = 2 };
    number_type type = member->arguments->type;
    double complex scale = number_get(type, member->at[scalar], 0);
    int64_t pitch = member->values[dense_parameters[array].step];
    if (scale == 0 || !member->at[array])
        return 0;
    double complex value = number_get(type, member->at[array],
                                      operation ? column + row * pitch : row + column * pitch);
    return number_product(type, scale, operation == CONJUGATED ? conj(value) : value);
}

static const char *compute_geam(dense_member *member) {
    const int64_t *values = member->values;
    for (int64_t column = 0; column < values[DENSE_n]; column++)
        for (int64_t row = 0; row < values[DENSE_m]; row++)
            number_set(member->arguments->type, member->at[DENSE_C],
                       row + column * values[DENSE_ldc],
                       term_of(member, DENSE_alpha, DENSE_A, values[DENSE_trans], row, column) +
                           term_of(member, DENSE_beta, DENSE_B, values[DENSE_transb], row, column));
    return NULL;
}

static void dgmm(dense_call *call) {
    MATRIX(A, m, n, READ);
    dense_vector(call, DENSE_x, dense_order_on_side(call), READ);
    MATRIX(C, m, n, WRITTEN);
}

static const char *compute_dgmm(dense_member *member) {
    const int64_t *values = member->values;
    number_type type = member->arguments->type;
    int64_t step = values[DENSE_incx], length = values[values[DENSE_side] ? DENSE_n : DENSE_m],
            first = step < 0 ? (1 - length) * step : 0;
    for (int64_t column = 0; column < values[DENSE_n]; column++)
        for (int64_t row = 0; row < values[DENSE_m]; row++)
            number_set(type, member->at[DENSE_C], row + column * values[DENSE_ldc],
                       number_product(
                           type,
                           number_get(type, member->at[DENSE_A], row + column * values[DENSE_lda]),
                           number_get(type, member->at[DENSE_x],
                                      first + (values[DENSE_side] ? column : row) * step)));
    return NULL;
}

static void getrf(dense_call *call) {
    MATRIX(A, n, n, UPDATED);
    dense_pivots(call, DENSE_n, WRITTEN);
    SINGLE(info, WRITTEN);
}

static void getri(dense_call *call) {
    MATRIX(A, n, n, READ);
    dense_pivots(call, DENSE_n, READ);
    MATRIX(C, n, n, WRITTEN);
    SINGLE(info, WRITTEN);
}

/* The getri of LAPACK works in place, so A is first copied to C. */
static const char *compute_getri(dense_member *member) {
    const char *failure = dense_call_other(member, "lacpy", "all n n A lda C ldc");
    return failure ? failure : dense_call_routine(member);
}

/* ---- The helpers that copy vectors and matrices ---- */

/* The arguments of cublasSetMatrix after `rows`. The vector functions have the same layout. */
typedef struct HOOK_LAYOUT {
    uintptr_t cols, elemSize, A, lda, B, ldb, stream;
} strided_arguments;

static int64_t integer_of(const library_call *call, uintptr_t word) {
    return strstr(call->function->symbol, "_64") ? (int64_t)word : (int32_t)word;
}

/* Without a GPU, the Set and Get functions become cudaMemcpy2D calls, which the hooks check. A
 * vector is treated as a matrix with one row; its functions lack the first argument, `rows`. */
static int copy_strided(library_call *call) {
    enum { MAPPING_ERROR = 11 };
    typedef int copy_function(uintptr_t to, size_t to_pitch, uintptr_t from, size_t from_pitch,
                              size_t width, size_t height, int kind, uintptr_t stream);
    if (!library_is_simulated())
        return library_forward(call);
    const library_function *function = call->function;
    bool is_matrix = strstr(function->stem, "Matrix");
    const strided_arguments *arguments = (const void *)(call->words + is_matrix);
    int64_t rows = is_matrix ? integer_of(call, call->words[0]) : 1,
            columns = integer_of(call, arguments->cols),
            bytes = integer_of(call, arguments->elemSize),
            from_step = integer_of(call, arguments->lda),
            to_step = integer_of(call, arguments->ldb);
    if (rows < 0 || columns < 0 || bytes <= 0 || from_step <= 0 || to_step <= 0)
        return library_blas.invalid;
    if (from_step == rows && to_step == rows && columns) { /* One long row is much faster. */
        from_step = to_step = rows *= columns;
        columns = 1;
    }
    copy_function *run = (copy_function *)(uintptr_t)next_dlsym(
        RTLD_DEFAULT, strstr(function->symbol, "Async") ? "cudaMemcpy2DAsync" : "cudaMemcpy2D");
    return run(arguments->B, (size_t)(to_step * bytes), arguments->A, (size_t)(from_step * bytes),
               (size_t)(rows * bytes), (size_t)columns,
               *function->stem == 'S' ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
               arguments->stream)
               ? MAPPING_ERROR
               : 0;
}

/* cuBLAS documents that cublasDestroy waits for the device. */
static int destroy(library_call *call) {
    if (library_is_simulated() && library_handle_of(call))
        library_call_runtime("cudaDeviceSynchronize");
    return library_destroy(call);
}

const library_row library_blas_rows[] = {
#define ROW(...) {__VA_ARGS__},
#include "entry/preload/libraries/dense/blas.def"
    {0}};
