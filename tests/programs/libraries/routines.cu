/* Usage: routines results|extents FILE
 * Writes what the trials of routines.h print. Those of cuFFT, cuRAND and cuSPARSE are here. */
#include "routines.h"
#include <cufftXt.h>
#include <curand.h>
#include <cusparse.h>

FILE *results;
bool probes_extents;

/* ---- cuFFT ---- */

struct Layout {
    int rank, lengths[3], embedding[3], stride, distance = 0, batch;
    bool is_advanced;

    template <class T> explicit Layout(Trial<T> &t) : rank(1 + t.pick(3)), batch(1 + t.pick(2)) {
        is_advanced = t.pick(2), stride = 1 + t.pick(2), distance = 2;
        for (int i = 0; i < rank; i++) {
            lengths[i] = t.number == EMPTY_TRIAL ? 0 : 2 + t.pick(rank == 1 ? 30 : 3);
            distance *= embedding[i] = lengths[i] + t.pick(2);
        }
    }
    int transform(cufftType type, void *input, void *output, int direction) {
        cufftHandle plan;
        int *given = is_advanced ? embedding : nullptr;
        if (int status = cufftPlanMany(&plan, rank, lengths, given, stride, distance, given, stride,
                                       distance, type, batch))
            return status;
        int status = cufftXtExec(plan, input, output, direction);
        MUST(cudaDeviceSynchronize());
        REQUIRE(!cufftDestroy(plan));
        return status;
    }
};

template <class T> static void complex_transforms() {
    for (const char *name : {"fft", "fft_again"})
        try_routine<T>(name, [](Trial<T> &t) {
            Layout layout(t);
            int direction = t.pick(2) ? CUFFT_FORWARD : CUFFT_INVERSE;
            return layout.transform(t.TYPE % 2 ? CUFFT_Z2Z : CUFFT_C2C, t.pick(2) ? t.B : t.C, t.C,
                                    direction);
        });
}

/* The way back starts from a spectrum of real numbers, since any other has no defined result. */
template <class T> static void real_transforms() {
    using Complex = std::conditional_t<sizeof(T) == 4, cuComplex, cuDoubleComplex>;
    try_routine<Complex>("fft_from_real", [](Trial<Complex> &t) {
        Layout layout(t);
        return layout.transform(t.TYPE % 2 ? CUFFT_D2Z : CUFFT_R2C,
                                layout.is_advanced || t.pick(2) ? t.B : t.C, t.C, CUFFT_FORWARD);
    });
    try_routine<T>("fft_to_real", [](Trial<T> &t) {
        Layout layout(t);
        Array<Complex> spectrum((size_t)ELEMENTS);
        int status = layout.transform(t.TYPE ? CUFFT_D2Z : CUFFT_R2C, t.B, spectrum, CUFFT_FORWARD);
        return status
                   ? status
                   : layout.transform(t.TYPE ? CUFFT_Z2D : CUFFT_C2R, spectrum, t.C, CUFFT_INVERSE);
    });
}

void try_transforms() {
    complex_transforms<cuComplex>(), complex_transforms<cuDoubleComplex>();
    real_transforms<float>(), real_transforms<double>();
}

/* ---- cuRAND ---- */

template <class T, class Generate>
static void try_generator(const char *name, int type, Generate generate, int first = 0) {
    try_routine<T>((name + std::to_string(type)).c_str(),
                   [=](Trial<T> &t) {
                       curandGenerator_t generator;
                       REQUIRE(!curandCreateGenerator(&generator, (curandRngType_t)type));
                       curandSetPseudoRandomGeneratorSeed(generator, t.pick(1000));
                       curandSetGeneratorOffset(generator, t.pick(3) * 2);
                       int status = generate(generator, t, t.n * 37);
                       MUST(cudaDeviceSynchronize());
                       REQUIRE(!curandDestroyGenerator(generator));
                       return status;
                   },
                   first);
}

/* Two of the generators take seconds to seed on the host, so they get one trial. */
void try_random() {
    auto integers = [](auto generator, auto &t, size_t count) {
        return curandGenerate(generator, (unsigned *)t.P, count);
    };
    for (int type : {CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_MT19937})
        try_generator<float>("integers", type, integers, TRIALS - !probes_extents);
    for (int type :
         {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MTGP32, CURAND_RNG_PSEUDO_PHILOX4_32_10,
          CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_QUASI_SCRAMBLED_SOBOL64}) {
        try_generator<float>("integers", type, integers);
        try_generator<float>("uniform", type, [](auto generator, auto &t, size_t count) {
            return curandGenerateUniform(generator, t.C, count);
        });
        if (type == CURAND_RNG_PSEUDO_MTGP32) /* Its doubles agree only to 8 digits. */
            continue;
        try_generator<double>("normal", type, [](auto generator, auto &t, size_t count) {
            return curandGenerateNormalDouble(generator, t.C, count, 1, 2);
        });
    }
}

/* ---- cuSPARSE ---- */

static cusparseHandle_t sparse;

/* An m by k matrix, with its values in A. */
template <class T> struct SparseProduct {
    Trial<T> &t;
    int base = t.pick(2), is_coo = t.pick(2);
    cusparseOperation_t operation = (cusparseOperation_t)t.pick(1 + Trial<T>::PARTS);
    int inner = (operation ? t.m : t.k) + (t.number == INVALID_TRIAL),
        outer = operation ? t.k : t.m;
    alignas(16) typename Trial<T>::Real scalars[4] = {t.value(), t.value(), t.value(), t.value()};
    std::vector<int> offsets{base}, rows, columns;
    Array<int> first{(draw(), is_coo ? rows : offsets)}, second{columns};
    cusparseSpMatDescr_t matrix;

    void draw() {
        for (int row = 0; row < t.m; row++) {
            for (int column = 0; column < t.k; column++)
                if (t.pick(2) || rows.empty())
                    rows.push_back(row + base), columns.push_back(column + base);
            offsets.push_back((int)rows.size() + base);
        }
    }
    explicit SparseProduct(Trial<T> &trial) : t(trial) {
        const cusparseIndexType_t index = CUSPARSE_INDEX_32I;
        REQUIRE(is_coo ? !cusparseCreateCoo(&matrix, t.m, t.k, rows.size(), first, second, t.A,
                                            index, (cusparseIndexBase_t)base, t.DATA_TYPE)
                       : !cusparseCreateCsr(&matrix, t.m, t.k, rows.size(), first, second, t.A,
                                            index, index, (cusparseIndexBase_t)base, t.DATA_TYPE));
    }
    ~SparseProduct() { cusparseDestroySpMat(matrix); }
};

#define WITH_BUFFER(function, ...)                                                \
    size_t bytes = 0;                                                             \
    int status = function##_bufferSize(sparse, p.operation, __VA_ARGS__, &bytes); \
    status = status ? status : function(sparse, p.operation, __VA_ARGS__, Device(bytes + 1))

template <class T> static void sparse_products() {
    try_routine<T>("SpMV", [](Trial<T> &t) {
        SparseProduct<T> p(t);
        cusparseDnVecDescr_t x, y;
        REQUIRE(!cusparseCreateDnVec(&x, p.inner, t.B, t.DATA_TYPE) &&
                !cusparseCreateDnVec(&y, p.outer, t.C, t.DATA_TYPE));
        WITH_BUFFER(cusparseSpMV, p.scalars, p.matrix, x, p.scalars + 2, y, t.DATA_TYPE,
                    CUSPARSE_SPMV_ALG_DEFAULT);
        cusparseDestroyDnVec(x), cusparseDestroyDnVec(y);
        return status;
    });
    try_routine<T>("SpMM", [](Trial<T> &t) {
        SparseProduct<T> p(t);
        cusparseDnMatDescr_t b, c;
        cusparseOrder_t order = t.pick(2) ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
        cusparseOperation_t on_b = (cusparseOperation_t)t.pick(2);
        REQUIRE(!cusparseCreateDnMat(&b, on_b ? t.n : p.inner, on_b ? p.inner : t.n, 9, t.B,
                                     t.DATA_TYPE, order) &&
                !cusparseCreateDnMat(&c, p.outer, t.n, 11, t.C, t.DATA_TYPE, order));
        WITH_BUFFER(cusparseSpMM, on_b, p.scalars, p.matrix, b, p.scalars + 2, c, t.DATA_TYPE,
                    CUSPARSE_SPMM_ALG_DEFAULT);
        cusparseDestroyDnMat(b), cusparseDestroyDnMat(c);
        return status;
    });
}

void try_sparse() {
    REQUIRE(!cusparseCreate(&sparse));
    FOR_ALL_TYPES(sparse_products);
    REQUIRE(!cusparseDestroy(sparse));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && (results = fopen(argv[2], "w")));
    probes_extents = !strcmp(argv[1], "extents");
    try_blas(), try_transforms(), try_random(), try_sparse(), try_solver();
    return fclose(results);
}
