/* The trials of cuSOLVER. */
#include "routines.h"
#include <cusolverDn.h>

static cusolverDnHandle_t handle;
static syevjInfo_t jacobi;

#define TWO_AND_TWO(real, complex) \
    OF_TYPE(cusolverDnS##real, cusolverDnD##real, cusolverDnC##complex, cusolverDnZ##complex)
#define FOUR(name) TWO_AND_TWO(name, name)
#define TRY(name, ...) TRY_FROM(EMPTY_TRIAL, name, __VA_ARGS__)
/* Some routines of cuSOLVER fail on an empty matrix, or start kernels for an invalid one. */
#define TRY_FROM(first, name, ...)                               \
    try_routine<T>(                                              \
        name,                                                    \
        [](Trial<T> &t) -> int {                                 \
            cublasFillMode_t uplo = (cublasFillMode_t)t.pick(2); \
            int length = 0;                                      \
            __VA_ARGS__                                          \
        },                                                       \
        first)
#define STEP(call)              \
    if (int failure = (call)) { \
        return failure;         \
    }                           \
    MUST(cudaDeviceSynchronize())
#define WORK Array<T>((size_t)length + 1)
/* Serves the routines whose size query takes the same arguments. */
#define SIZED(real, complex, ...)                                                             \
    STEP(TWO_AND_TWO(real##_bufferSize, complex##_bufferSize)(handle, __VA_ARGS__, &length)); \
    STEP(TWO_AND_TWO(real, complex)(handle, __VA_ARGS__, WORK, length, t.info))

/* cuSOLVER may use the other triangle as workspace, so this puts its first values back. */
template <class T> static int keep_triangle(Trial<T> &t, int matrix, cublasFillMode_t uplo) {
    auto &operand = t.matrices[matrix];
    for (int column = 0; column < t.n * t.batch && !probes_extents; column++) {
        int own = column % t.n, first = column / t.n * STRIDE + own * t.ld + (uplo ? own + 1 : 0);
        MUST(cudaMemcpy((T *)operand.at + first, (T *)operand.initial.data() + first,
                        (uplo ? t.n - own - 1 : own) * sizeof(T), TO_DEVICE));
    }
    return 0;
}

template <class T> static int factor_lu(Trial<T> &t, int rows, T *matrix) {
    int length = 0;
    STEP(FOUR(getrf_bufferSize)(handle, rows, t.n, matrix, t.ld, &length));
    STEP(FOUR(getrf)(handle, rows, t.n, matrix, t.ld, WORK, t.P, t.info));
    return 0;
}

template <class T> static int factor_qr(Trial<T> &t) {
    int length = 0;
    STEP(FOUR(geqrf_bufferSize)(handle, 7, t.n, t.A, t.ld, &length));
    STEP(FOUR(geqrf)(handle, 7, t.n, t.A, t.ld, t.B, WORK, length, t.info));
    return 0;
}

template <class T> static void factorisations() {
    TRY("potri", SIZED(potrf, potrf, uplo, t.n, t.A, t.ld);
        SIZED(potri, potri, uplo, t.n, t.A, t.ld); return keep_triangle(t, 0, uplo););
    TRY("potrs", SIZED(potrf, potrf, uplo, t.n, t.A, t.ld);
        STEP(FOUR(potrs)(handle, uplo, t.n, t.m, t.A, t.ld, t.C, 11, t.info));
        return keep_triangle(t, 0, uplo););
    TRY_FROM(INVALID_TRIAL, "potrsBatched",
             STEP(FOUR(potrfBatched)(handle, uplo, t.n, t.list(t.A), t.ld, t.info, t.batch));
             STEP(FOUR(potrsBatched)(handle, uplo, t.n, 1, t.list(t.A), t.ld, t.list(t.C), 11,
                                     t.info, t.batch));
             return keep_triangle(t, 0, uplo););
    TRY_FROM(INVALID_TRIAL + 1, "getrf", return factor_lu(t, t.m, t.C););
    TRY_FROM(INVALID_TRIAL + 1, "getrs", STEP(factor_lu(t, t.n, t.A)); return FOUR(getrs)(
                 handle, (cublasOperation_t)t.pick(3), t.n, t.m, t.A, t.ld, t.P, t.C, 11, t.info););
    TRY_FROM(INVALID_TRIAL, "orgqr", STEP(factor_qr(t));
             SIZED(orgqr, ungqr, 7, t.n, t.n, t.A, t.ld, t.B); return 0;);
    TRY("ormqr", STEP(factor_qr(t));
        SIZED(ormqr, unmqr, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, 7, t.m, t.n, t.A, t.ld, t.B, t.C, 11);
        return 0;);
    TRY("trtri", size_t on_device = 0, on_host = 0; STEP(cusolverDnXtrtri_bufferSize(
        handle, uplo, CUBLAS_DIAG_NON_UNIT, t.n, t.DATA_TYPE, t.A, t.ld, &on_device, &on_host));
        STEP(cusolverDnXtrtri(handle, uplo, CUBLAS_DIAG_NON_UNIT, t.n, t.DATA_TYPE, t.A, t.ld,
                              Array<char>(on_device + 1), on_device, Heap(on_host + 1), on_host,
                              t.info));
        return keep_triangle(t, 0, uplo););
}

/* An eigenvector is known only up to its phase, and without them the matrix means nothing. */
template <class T> static cusolverEigMode_t pick_job(Trial<T> &t, bool may_want_vectors = true) {
    t.matrices[0].ignores_phase = t.matrices[1].is_ignored = true;
    t.matrices[0].is_ignored = !t.pick(3) || !may_want_vectors;
    return (cusolverEigMode_t)!t.matrices[0].is_ignored;
}

/* W means nothing past the values that were found. */
template <class T> static int keep_found(Trial<T> &t, int found) {
    t.note(found);
    t.reals.is_ignored = probes_extents;
    if (!probes_extents)
        MUST(cudaMemcpy(t.W + found, &t.reals.initial[found], 6 * sizeof *t.W, TO_DEVICE));
    return 0;
}

#define PART CUSOLVER_EIG_RANGE_I, uplo, t.n, t.A, t.ld

template <class T> static void eigenvalues() {
    TRY("syevd", auto job = pick_job(t); SIZED(syevd, heevd, job, uplo, t.n, t.A, t.ld, t.W);
        return 0;);
    TRY("sygvd", auto job = pick_job(t); auto kind = (cusolverEigType_t)(1 + t.pick(3));
        SIZED(sygvd, hegvd, kind, job, uplo, t.n, t.A, t.ld, t.B, t.ld, t.W); return 0;);
    TRY("syevj", auto job = pick_job(t); STEP(TWO_AND_TWO(syevj_bufferSize, heevj_bufferSize)(
        handle, job, uplo, t.n, t.A, t.ld, t.W, &length, jacobi));
        return TWO_AND_TWO(syevj, heevj)(handle, job, uplo, t.n, t.A, t.ld, t.W, WORK, length,
                                         t.info, jacobi););
    TRY("syevjBatched", auto job = pick_job(t, false);
        STEP(TWO_AND_TWO(syevjBatched_bufferSize, heevjBatched_bufferSize)(
            handle, job, uplo, t.n, t.A, t.ld, t.W, &length, jacobi, t.batch));
        return TWO_AND_TWO(syevjBatched, heevjBatched)(handle, job, uplo, t.n, t.A, t.ld, t.W, WORK,
                                                       length, t.info, jacobi, t.batch););
    TRY("syevdx", auto job = pick_job(t, false); int found = 0;
        SIZED(syevdx, heevdx, job, PART, 0, 0, t.n ? 2 : 1, t.n, &found, t.W);
        return keep_found(t, found););
    TRY("sygvdx", auto job = pick_job(t, false); int found = 0;
        SIZED(sygvdx, hegvdx, CUSOLVER_EIG_TYPE_1, job, PART, t.B, t.ld, 0, 0, 1, t.n / 2, &found,
              t.W);
        return keep_found(t, found););
}

void try_solver() {
    REQUIRE(!cusolverDnCreate(&handle) && !cusolverDnCreateSyevjInfo(&jacobi));
    FOR_ALL_TYPES(factorisations), FOR_ALL_TYPES(eigenvalues);
    REQUIRE(!cusolverDnDestroySyevjInfo(jacobi) && !cusolverDnDestroy(handle));
}
