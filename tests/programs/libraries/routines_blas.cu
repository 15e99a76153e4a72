/* The trials of cuBLAS. */
#include "routines.h"
#include <cublas_v2.h>

static cublasHandle_t handle;

/* The choices of a trial. Its scalars lie on the side that the pointer mode says. */
template <class T> struct Choices {
    using Real = typename Trial<T>::Real;
    Trial<T> &t;
    bool is_on_device = t.pick(2);
    cublasOperation_t trans = (cublasOperation_t)t.pick(3), transb = (cublasOperation_t)t.pick(3);
    cublasFillMode_t uplo = (cublasFillMode_t)t.pick(2);
    cublasDiagType_t diag = (cublasDiagType_t)t.pick(2);
    cublasSideMode_t side = (cublasSideMode_t)t.pick(2);
    int band = t.pick(3);
    alignas(16) Real host[6] = {t.value(), t.value(), t.value(), t.value()};
    Array<Real> device{std::vector<Real>(host, host + 6)};
    Real *scalars = is_on_device ? device.at : host;
    T *alpha = (T *)scalars, *beta = (T *)(scalars + 2),
      *result = is_on_device ? t.C : (T *)(host + 4);
    int index = -7;

    explicit Choices(Trial<T> &trial) : t(trial) {
        REQUIRE(!cublasSetPointerMode(handle, (cublasPointerMode_t)is_on_device));
    }
    ~Choices() {
        MUST(cudaDeviceSynchronize());
        if (host[4] || index != -7)
            t.note(host[4] + 0.7 * host[5] + index);
    }
};

#define TRY(name, function, ...)              \
    try_routine<T>(name, [](Trial<T> &t) {    \
        Choices<T> c(t);                      \
        return function(handle, __VA_ARGS__); \
    })
#define FOUR(name) OF_TYPE(cublasS##name, cublasD##name, cublasC##name, cublasZ##name)
#define TWO_AND_TWO(real, complex) \
    OF_TYPE(cublasS##real, cublasD##real, cublasC##complex, cublasZ##complex)
#define BLAS(name, ...) TRY(#name, FOUR(name), __VA_ARGS__)
/* The complex forms have another name. */
#define MIXED(real, complex, ...) TRY(#complex, TWO_AND_TWO(real, complex), __VA_ARGS__)
#define X t.B, t.incx
#define Y t.C, t.incy

template <class T> static void level_1() {
    using Real = typename Trial<T>::Real;
    TRY("amax", OF_TYPE(cublasIsamax, cublasIdamax, cublasIcamax, cublasIzamax), t.n, Y,
        c.is_on_device ? t.P : &c.index);
    TRY("amin", OF_TYPE(cublasIsamin, cublasIdamin, cublasIcamin, cublasIzamin), t.n, Y,
        c.is_on_device ? t.P : &c.index);
    TRY("asum", OF_TYPE(cublasSasum, cublasDasum, cublasScasum, cublasDzasum), t.n, X,
        c.is_on_device ? t.W : (Real *)c.result);
    TRY("nrm2", OF_TYPE(cublasSnrm2, cublasDnrm2, cublasScnrm2, cublasDznrm2), t.n, X,
        c.is_on_device ? t.W : (Real *)c.result);
    MIXED(dot, dotu, t.n, X, t.A, t.incy, c.result);
    MIXED(dot, dotc, t.n, X, t.A, t.incy, c.result);
    BLAS(axpy, t.n, c.alpha, X, Y);
    BLAS(axpy_64, t.n, c.alpha, X, Y);
    BLAS(copy, t.n, X, Y);
    BLAS(swap, t.n, X, Y);
    BLAS(rot, t.n, X, Y, c.scalars, c.beta);
    BLAS(scal, t.n, c.alpha, X);
    TRY("rscal", OF_TYPE(cublasSscal, cublasDscal, cublasCsscal, cublasZdscal), t.n, c.scalars, X);
}

template <class T> static void level_2() {
    BLAS(gemv, c.trans, t.m, t.n, c.alpha, t.A, t.ld, X, c.beta, Y);
    BLAS(gbmv, c.trans, t.m, t.n, c.band, t.k % 3, c.alpha, t.A, t.ld, X, c.beta, Y);
    BLAS(symv, c.uplo, t.n, c.alpha, t.A, t.ld, X, c.beta, Y);
    MIXED(symv, hemv, c.uplo, t.n, c.alpha, t.A, t.ld, X, c.beta, Y);
    MIXED(sbmv, hbmv, c.uplo, t.n, c.band, c.alpha, t.A, t.ld, X, c.beta, Y);
    MIXED(spmv, hpmv, c.uplo, t.n, c.alpha, t.A, X, c.beta, Y);
    BLAS(trmv, c.uplo, c.trans, c.diag, t.n, t.A, t.ld, Y);
    BLAS(trsv, c.uplo, c.trans, c.diag, t.n, t.A, t.ld, Y);
    BLAS(tbmv, c.uplo, c.trans, c.diag, t.n, c.band, t.A, t.ld, Y);
    BLAS(tbsv, c.uplo, c.trans, c.diag, t.n, c.band, t.A, t.ld, Y);
    BLAS(tpmv, c.uplo, c.trans, c.diag, t.n, t.A, Y);
    BLAS(tpsv, c.uplo, c.trans, c.diag, t.n, t.A, Y);
    MIXED(ger, geru, t.m, t.n, c.alpha, X, Y, t.A, t.ld);
    MIXED(ger, gerc, t.m, t.n, c.alpha, X, Y, t.A, t.ld);
    BLAS(syr, c.uplo, t.n, c.alpha, X, t.A, t.ld);
    MIXED(syr, her, c.uplo, t.n, c.scalars, X, t.A, t.ld);
    MIXED(spr, hpr, c.uplo, t.n, c.scalars, X, t.A);
    MIXED(syr2, her2, c.uplo, t.n, c.alpha, X, Y, t.A, t.ld);
    MIXED(spr2, hpr2, c.uplo, t.n, c.alpha, X, Y, t.A);
    BLAS(gemvBatched, c.trans, t.m, t.n, c.alpha, t.list(t.A), t.ld, t.list(t.B), abs(t.incx),
         c.beta, t.list(t.C), abs(t.incy), t.batch);
    BLAS(gemvStridedBatched, c.trans, t.m, t.n, c.alpha, t.A, t.ld, STRIDE, t.B, abs(t.incx), 31,
         c.beta, t.C, abs(t.incy), 23, t.batch);
}

#define PRODUCT c.trans, c.transb, t.m, t.n, t.k, c.alpha
#define TRIANGLE c.side, c.uplo, c.trans, c.diag, t.m, t.n, c.alpha

template <class T> static void level_3() {
    constexpr cudaDataType type = Trial<T>::DATA_TYPE;
    constexpr cublasComputeType_t precision = type % 2 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    constexpr cublasOperation_t adjoint = Trial<T>::PARTS == 2 ? CUBLAS_OP_C : CUBLAS_OP_T;
    BLAS(gemm, PRODUCT, t.A, t.ld, t.B, 9, c.beta, t.C, 11);
    BLAS(gemm_64, PRODUCT, t.A, t.ld, t.B, 9, c.beta, t.C, 11);
    BLAS(gemmBatched, PRODUCT, t.list(t.A), t.ld, t.list(t.B), 9, c.beta, t.list(t.C), 11, t.batch);
    BLAS(gemmStridedBatched, PRODUCT, t.A, t.ld, STRIDE, t.B, 9, 0, c.beta, t.C, 11, 77, t.batch);
    TRY("GemmEx", cublasGemmEx, PRODUCT, t.A, type, t.ld, t.B, type, 9, c.beta, t.C, type, 11,
        precision, CUBLAS_GEMM_DEFAULT);
    BLAS(symm, c.side, c.uplo, t.m, t.n, c.alpha, t.A, t.ld, t.B, 9, c.beta, t.C, 11);
    MIXED(symm, hemm, c.side, c.uplo, t.m, t.n, c.alpha, t.A, t.ld, t.B, 9, c.beta, t.C, 11);
    BLAS(syrk, c.uplo, c.trans ? CUBLAS_OP_T : c.trans, t.n, t.k, c.alpha, t.A, t.ld, c.beta, t.C,
         11);
    MIXED(syrk, herk, c.uplo, c.trans ? adjoint : c.trans, t.n, t.k, c.scalars, t.A, t.ld,
          c.scalars + 2, t.C, 11);
    BLAS(syr2k, c.uplo, c.trans ? CUBLAS_OP_T : c.trans, t.n, t.k, c.alpha, t.A, t.ld, t.B, 9,
         c.beta, t.C, 11);
    MIXED(syr2k, her2k, c.uplo, c.trans ? adjoint : c.trans, t.n, t.k, c.alpha, t.A, t.ld, t.B, 9,
          c.scalars + 2, t.C, 11);
    BLAS(trsm, TRIANGLE, t.A, t.ld, t.C, 11);
    BLAS(trsmBatched, TRIANGLE, t.list(t.A), t.ld, t.list(t.C), 11, t.batch);
    BLAS(trmm, TRIANGLE, t.A, t.ld, t.B, 9, t.C, 11);
    BLAS(geam, c.trans, c.transb, t.m, t.n, c.alpha, t.A, t.ld, c.beta, t.B, 9, t.C, 11);
    BLAS(dgmm, c.side, t.m, t.n, t.A, t.ld, X, t.C, 11);
}

template <class T> static int factor(Trial<T> &t, T *matrices) {
    int status = FOUR(getrfBatched)(handle, t.n, t.list(matrices), t.ld, t.P, t.info, t.batch);
    MUST(cudaDeviceSynchronize());
    return status;
}

template <class T> static void extensions() {
    /* cuBLAS ranks complex pivots in another way than LAPACK, so those matrices need none. */
    try_routine<T>("getrfBatched", [](Trial<T> &t) { return factor(t, t.PARTS == 1 ? t.C : t.A); });
    try_routine<T>("getriBatched", [](Trial<T> &t) {
        int status = factor(t, t.A);
        return status ? status
                      : FOUR(getriBatched)(handle, t.n, t.list(t.A), t.ld, t.P, t.list(t.C), 11,
                                           t.info, t.batch);
    });
    try_routine<T>("getrsBatched", [](Trial<T> &t) {
        int status = factor(t, t.A), info = -7;
        status = status
                     ? status
                     : FOUR(getrsBatched)(handle, (cublasOperation_t)t.pick(3), t.n, t.m,
                                          t.list(t.A), t.ld, t.P, t.list(t.C), 11, &info, t.batch);
        t.note(info);
        return status;
    });
    try_routine<T>("SetMatrix", [](Trial<T> &t) {
        return cublasSetMatrix(t.m, t.n, sizeof(T), t.matrices[0].initial.data(), t.ld, t.C, 11);
    });
    try_routine<T>("GetVector", [](Trial<T> &t) {
        typename Trial<T>::Real host[64] = {};
        int status = cublasGetVector(t.n, sizeof(T), t.C, abs(t.incx), host, 2);
        t.note(host[2 * Trial<T>::PARTS]);
        return status;
    });
}

void try_blas() {
    REQUIRE(!cublasCreate(&handle));
    FOR_ALL_TYPES(level_1), FOR_ALL_TYPES(level_2), FOR_ALL_TYPES(level_3);
    FOR_ALL_TYPES(extensions);
    REQUIRE(!cublasDestroy(handle));
}
