/* Describes the operands of cuSOLVER's dense routines. */
#include "entry/preload/libraries/dense/dense_shorthand.h"
#include <string.h>

enum { ALL_VALUES = 1001, VALUES_BY_INDEX, VALUES_IN_INTERVAL };

/* The size of the workspace without a GPU, in elements or bytes. LAPACK gets a separate one, but we
 * ask for a workspace so that the program's handling of it is checked too. */
enum { SIMULATED_WORKSPACE = 64 };

static int tell_workspace(library_call *call) {
    const uintptr_t *sizes = call->words + *(const int *)call->function->row->detail;
    bool counts_bytes = call->function->stem[strlen("Dn")] == 'X';
    if (!library_is_simulated() || !library_handle_of(call))
        return library_status_or_forward(call, library_solver.no_handle);
    if (!sizes[0] || (counts_bytes && !sizes[1]))
        return library_solver.invalid;
    if (counts_bytes) {
        *(size_t *)sizes[0] = SIMULATED_WORKSPACE;
        *(size_t *)sizes[1] = 0; /* No host workspace is needed. */
    } else {
        *(int *)sizes[0] = SIMULATED_WORKSPACE;
    }
    return 0;
}

/* Without a GPU, the Jacobi method is reported to have converged in one sweep, with no residual. */
static int tell_convergence(library_call *call) {
    const struct HOOK_LAYOUT {
        uintptr_t handle, info;
        void *result;
    } *arguments = LIBRARY_ARGUMENTS(call);
    int status = library_accept(call);
    if (status || !library_is_simulated() || !arguments->result)
        return status;
    if (strstr(call->function->stem, "Sweeps"))
        *(int *)arguments->result = 1;
    else
        *(double *)arguments->result = 0;
    return 0;
}

/* getrf is not told the length of its workspace, so only its first element is checked. */
static void workspace_and_info(dense_call *call) {
    dense_parameter length = HAS(lwork)       ? DENSE_lwork
                             : HAS(workBytes) ? DENSE_workBytes
                                              : DENSE_NONE;
    call->is_invalid |= call->arguments.values[length] < 0 && length;
    if (HAS(work) && (length || ARGUMENT(work)))
        dense_vector(call, DENSE_work, length, SCRATCH);
    SINGLE(info, WRITTEN);
}

static void triangle_in_place(dense_call *call) {
    MATRIX(A, n, n, PARTLY_UPDATED);
    workspace_and_info(call);
}

static dense_parameter shorter_side(const dense_call *call) {
    return ARGUMENT(m) < ARGUMENT(n) ? DENSE_m : DENSE_n;
}

static void getrf(dense_call *call) {
    MATRIX(A, m, n, UPDATED);
    dense_pivots(call, shorter_side(call), WRITTEN);
    workspace_and_info(call);
}

static void geqrf(dense_call *call) {
    MATRIX(A, m, n, UPDATED);
    dense_vector(call, DENSE_tau, shorter_side(call), WRITTEN);
    workspace_and_info(call);
}

static void orgqr(dense_call *call) {
    call->is_invalid |= ARGUMENT(n) > ARGUMENT(m) || ARGUMENT(k) > ARGUMENT(n);
    MATRIX(A, m, n, PARTLY_WRITTEN);
    VECTOR(tau, k, READ);
    workspace_and_info(call);
}

static void ormqr(dense_call *call) {
    call->is_invalid |= ARGUMENT(k) > call->arguments.values[dense_order_on_side(call)];
    dense_matrix(call, DENSE_A, dense_order_on_side(call), DENSE_k, READ);
    VECTOR(tau, k, READ);
    MATRIX(C, m, n, UPDATED);
    workspace_and_info(call);
}

static double bound_of(const int64_t *values, dense_parameter which) {
    double bound;
    memcpy(&bound, &values[which], sizeof bound);
    return bound;
}

static bool has_valid_range(const dense_call *call) {
    switch (ARGUMENT(range)) {
    case VALUES_BY_INDEX:
        return ARGUMENT(il) >= 1 && ARGUMENT(iu) <= ARGUMENT(n) &&
               (ARGUMENT(il) <= ARGUMENT(iu) || !ARGUMENT(n));
    case VALUES_IN_INTERVAL:
        return bound_of(call->arguments.values, DENSE_vl) <
               bound_of(call->arguments.values, DENSE_vu);
    default:
        return ARGUMENT(range) == ALL_VALUES;
    }
}

/* Without eigenvectors, the matrix is destroyed. */
static void eigen(dense_call *call) {
    call->is_invalid |= (HAS(itype) && (ARGUMENT(itype) < 1 || ARGUMENT(itype) > 3)) ||
                        (HAS(range) && !has_valid_range(call));
    MATRIX(A, n, n, ARGUMENT(jobz) ? UPDATED : DESTROYED);
    if (HAS(B))
        MATRIX(B, n, n, PARTLY_UPDATED);
    VECTOR(W, n, WRITTEN);
    if (HAS(meig))
        SINGLE(meig, WRITTEN);
    workspace_and_info(call);
}

/* Computes all of the spectrum, and moves the wanted part to the front. */
static const char *compute_part_of_spectrum(dense_member *member) {
    const char *failure = dense_call_routine(member);
    const int64_t *values = member->values;
    number_type type = member->arguments->type, real = (number_type)(type % 2);
    bool is_by_index = values[DENSE_range] == VALUES_BY_INDEX;
    size_t pitch = (size_t)values[DENSE_lda] * number_bytes(type), kept = 0;
    for (int64_t i = 0; i < values[DENSE_n]; i++) {
        double value = creal(number_get(real, member->at[DENSE_W], i));
        if (is_by_index
                ? i + 1 < values[DENSE_il] || i + 1 > values[DENSE_iu]
                : values[DENSE_range] == VALUES_IN_INTERVAL &&
                      !(value > bound_of(values, DENSE_vl) && value <= bound_of(values, DENSE_vu)))
            continue;
        number_set(real, member->at[DENSE_W], (int64_t)kept, value);
        memmove((char *)member->at[DENSE_A] + kept++ * pitch,
                (const char *)member->at[DENSE_A] + (size_t)i * pitch,
                (size_t)values[DENSE_n] * number_bytes(type));
    }
    *(int *)member->at[DENSE_meig] = (int)kept;
    return failure;
}

const library_row library_solver_rows[] = {
#define ROW(...) {__VA_ARGS__},
#include "entry/preload/libraries/dense/solver.def"
    {0}};
