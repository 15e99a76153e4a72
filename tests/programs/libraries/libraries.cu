/* Mistakes in the calls of NVIDIA's libraries. */
#include "../runtime.h"
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <cuwarden/cuwarden.h>

/* ---- The libraries keep some blocks for good, and others with a handle ---- */

static void multiply(bool destroy) {
    Device matrix(3 * 4096);
    cublasHandle_t handle;
    float one = 1, *a = (float *)matrix.at;
    REQUIRE(!cublasCreate(&handle));
    REQUIRE(!cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 32, 32, 32, &one, a, 32, a + 1024, 32,
                         &one, a + 2048, 32));
    REQUIRE(!destroy || !cublasDestroy(handle));
}

SCENARIO(blas_handle_leaks) {
    multiply(!bug);
    multiply(true);
}

static void transform(int points, bool destroy) {
    Device signal(points * sizeof(cufftComplex));
    cufftHandle plan;
    REQUIRE(!cufftPlan1d(&plan, points, CUFFT_C2C, 1));
    REQUIRE(
        !cufftExecC2C(plan, (cufftComplex *)signal.at, (cufftComplex *)signal.at, CUFFT_FORWARD));
    REQUIRE(!destroy || !cufftDestroy(plan));
}

SCENARIO(fft_plan_leaks) {
    transform(100003, !bug);
    transform(1 << 20, true);
}

SCENARIO(library_keeps_its_tables) {
    Array<float> numbers((size_t)8);
    curandGenerator_t generator;
    transform(8, true);
    REQUIRE(!curandCreateGenerator(&generator, CURAND_RNG_QUASI_SOBOL32) &&
            !curandGenerateUniform(generator, numbers, 8) &&
            (bug || !curandDestroyGenerator(generator)));
}

/* ---- Operands ---- */

static const float ONE = 1;
const size_t N = 64;

struct Blas {
    cublasHandle_t handle;
    Blas() { REQUIRE(!cublasCreate(&handle)); }
    ~Blas() { cublasDestroy(handle); }
    operator cublasHandle_t() const { return handle; }
};

SCENARIO(stride_leaves_the_vector) {
    Array<float> matrix(N * N), x(N), y(bug ? N : 2 * N - 1);
    /* at: stride_leaves_the_vector */
    REQUIRE(!cublasSgemv(Blas(), CUBLAS_OP_N, N, N, &ONE, matrix, N, x, 1, &ONE, y, 2) != bug);
}

SCENARIO(batch_leaves_the_array) {
    Array<cufftComplex> signal(2 * N);
    cufftHandle plan;
    REQUIRE(!cufftPlan1d(&plan, N, CUFFT_C2C, 2 + bug));
    cufftExecC2C(plan, signal, signal, CUFFT_FORWARD); /* at: batch_leaves_the_array */
    REQUIRE(!cufftDestroy(plan));
}

SCENARIO(matrix_lies_on_the_host) {
    Array<float> device(N), x(N), y(N);
    Heap host;
    const float *matrix = bug ? (float *)host.at : device.at;
    /* at: matrix_lies_on_the_host */
    cublasSgemv(Blas(), CUBLAS_OP_N, 8, 8, &ONE, matrix, 8, x, 1, &ONE, y, 1);
}

SCENARIO(scalar_lies_on_the_device) {
    Array<float> alpha = {2}, x(N);
    Blas blas;
    cublasSetPointerMode(blas, bug ? CUBLAS_POINTER_MODE_HOST : CUBLAS_POINTER_MODE_DEVICE);
    cublasSscal(blas, N, alpha, x, 1); /* at: scalar_lies_on_the_device */
}

SCENARIO(numbers_go_to_a_freed_array) {
    Array<float> live(N);
    float *freed = Array<float>(N);
    curandGenerator_t generator;
    REQUIRE(!curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    /* at: numbers_go_to_a_freed_array */
    curandGenerateUniform(generator, bug ? freed : live.at, N);
    REQUIRE(!curandDestroyGenerator(generator));
}

SCENARIO(workspace_is_short) {
    Array<double> matrix = {2, 1, 1, 2}, tau = {0, 0};
    Array<int> info = {0};
    cusolverDnHandle_t solver;
    int length;
    REQUIRE(!cusolverDnCreate(&solver) &&
            !cusolverDnDgeqrf_bufferSize(solver, 2, 2, matrix, 2, &length));
    Device work(length * (bug ? 1 : sizeof(double)));
    /* at: workspace_is_short */
    cusolverDnDgeqrf(solver, 2, 2, matrix, 2, tau, (double *)work.at, length, info);
    REQUIRE(!cusolverDnDestroy(solver));
}

static void multiply_sparse(size_t value_count, int last_column) {
    Array<int> rows = {0, 1}, columns = {0, last_column};
    Array<float> values(value_count), x = {1, 2}, y = {0, 0};
    Device buffer;
    cusparseHandle_t sparse;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t in, out;
    REQUIRE(!cusparseCreate(&sparse) && !cusparseCreateDnVec(&in, 2, x, CUDA_R_32F) &&
            !cusparseCreateDnVec(&out, 2, y, CUDA_R_32F) &&
            !cusparseCreateCoo(&matrix, 2, 2, 2, rows, columns, values, CUSPARSE_INDEX_32I,
                               CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    const cusparseSpMVAlg_t any = CUSPARSE_SPMV_ALG_DEFAULT;
    /* at: sparse_values_are_short */
    cusparseSpMV(sparse, plain, &ONE, matrix, in, &ONE, out, CUDA_R_32F, any, buffer);
    REQUIRE(!cusparseDestroyDnVec(in) && !cusparseDestroyDnVec(out) &&
            !cusparseDestroySpMat(matrix) && !cusparseDestroy(sparse));
}

SCENARIO(sparse_values_are_short) {
    multiply_sparse(2 - bug, 1);
}

SCENARIO(handle_stays_on_another_stream) {
    Array<float> x(N);
    Stream first, second;
    Blas blas;
    REQUIRE(!cublasSetStream(blas, bug ? first : second));
    MUST(cudaMemsetAsync(x, 0, N * sizeof(float), second));
    cublasSscal(blas, N, &ONE, x, 1); /* at: handle_stays_on_another_stream */
    MUST(cudaDeviceSynchronize());
}

SCENARIO(call_is_refused) {
    Array<float> matrix(N), x(N), y(N);
    /* at: call_is_refused */
    REQUIRE(!cublasSgemv(Blas(), CUBLAS_OP_N, 8, 8, &ONE, matrix, 8 - bug, x, 1, &ONE, y, 1) !=
            bug);
}

/* A call that repeats an earlier one is checked again if anything has happened in between. */
SCENARIO(repeated_call_follows_an_event) {
    Array<float> x(N);
    Stream first, second;
    Blas blas;
    cudaEvent_t scaled;
    MUST(cudaEventCreate(&scaled));
    REQUIRE(!cublasSetStream(blas, first));
    for (int round = 0; round < 4; round++) {
        cublasSscal(blas, N, &ONE, x, 1);
        if (round == 3 - bug)
            MUST(cudaEventRecord(scaled, first));
    }
    MUST(cudaStreamWaitEvent(second, scaled));
    cudaMemsetAsync(x, 0, N * sizeof(float), second); /* at: repeated_call_follows_an_event */
    MUST(cudaDeviceSynchronize());
    MUST(cudaEventDestroy(scaled));
}

SCENARIO(repeated_call_follows_a_free) {
    float *x;
    Blas blas;
    MUST(cudaMalloc(&x, N * sizeof *x));
    MUST(cudaMemset(x, 0, N * sizeof *x));
    for (int round = 0; round < 4; round++) {
        cublasSscal(blas, N, &ONE, x, 1); /* at: repeated_call_follows_a_free */
        if (round == 3 - bug)
            MUST(cudaFree(x));
    }
}

/* ---- Values ---- */

SCENARIO(operand_is_a_stale_copy) {
    const size_t count = 1 << 16, bytes = count * sizeof(float);
    float *host = (float *)calloc(1, bytes);
    Array<float> x(count);
    Blas blas;
    float sum;
    MUST(cudaMemcpy(x, host, bytes, TO_DEVICE));
    REQUIRE(!cuw_pair(host, x.at, bytes));
    REQUIRE(!cublasSasum(blas, count, x, 1, &sum) && sum == 0);
    host[count / 2] = 1;
    if (!bug)
        MUST(cudaMemcpy(x, host, bytes, TO_DEVICE));
    REQUIRE(!cublasSasum(blas, count, x, 1, &sum) && sum == !bug);
    free(host);
}

SCENARIO(input_is_never_written) {
    Array<float> y(N, 1);
    float *x;
    MUST(cudaMalloc(&x, N * sizeof *x));
    MUST(cudaMemset(x, 0, (N - bug) * sizeof *x));
    REQUIRE(!cublasSaxpy(Blas(), N, &ONE, x, 1, y, 1));
    REQUIRE(y.get(0) == 1 && (y.get(N - 1) == 1) != bug);
    MUST(cudaFree(x));
}

SCENARIO(destroyed_spectrum_is_used) {
    Array<cufftComplex> spectrum(N / 2 + 1, {1, 0});
    Array<float> signal(N);
    cufftHandle plan;
    REQUIRE(!cufftPlan1d(&plan, N, CUFFT_C2R, 1));
    for (int round = 0; round <= bug; round++)
        REQUIRE(!cufftExecC2R(plan, spectrum, signal));
    REQUIRE((signal.get(0) == N) != bug && !cufftDestroy(plan));
}

static __global__ void normalise(float *x) {
    x[threadIdx.x] /= x[threadIdx.x];
}

SCENARIO(nan_passes_through_a_library) {
    Array<float> x(N, !bug), y(N);
    normalise<<<1, N>>>(x);
    REQUIRE(!cublasSaxpy(Blas(), N, &ONE, x, 1, y, 1));
    y.get(3);
}

SCENARIO(sparse_index_is_too_large) {
    multiply_sparse(2, 1 + bug);
}

SCENARIO(routine_is_outside_the_table) {
    Array<float> x(N), y(N);
    const float rotation[] = {-1, 0, 1, -1, 0};
    Blas blas;
    if (bug)
        cublasSrotm(blas, N, x, 1, y, 1, rotation);
}

SCENARIO(result_comes_from_unwritten_memory) {
    float *x, norm;
    MUST(cudaMalloc(&x, N * sizeof *x));
    MUST(cudaMemset(x, 0, (N - bug) * sizeof *x));
    REQUIRE(!cublasSnrm2(Blas(), N, x, 1, &norm) && !cudaFree(x));
}

SCENARIO(sum_is_never_cleared) {
    Array<float> x(N, 1);
    float *y, host[N];
    MUST(cudaMalloc(&y, sizeof host));
    MUST(cudaMemset(y, 0, bug ? 0 : sizeof host));
    REQUIRE(!cublasSaxpy(Blas(), N, &ONE, x, 1, y, 1));
    REQUIRE(!cudaMemcpy(host, y, sizeof host, TO_HOST) && !cudaFree(y));
}

/* The handle's end is a wait. */
SCENARIO(managed_result_is_read_too_soon) {
    Array<float> x(N, 1);
    volatile float *y;
    cublasHandle_t handle;
    MUST(cudaMallocManaged(&y, N * sizeof *y));
    REQUIRE(!cublasCreate(&handle) && !cublasScopy(handle, N, x, 1, (float *)y, 1));
    REQUIRE((!bug || y[1] == 1) && !cublasDestroy(handle) && y[1] == 1);
    MUST(cudaFree((float *)y));
}

SCENARIO(operand_lies_on_another_device) {
    Array<float> x(N);
    MUST(cudaSetDevice(bug));
    cublasSscal(Blas(), N, &ONE, x, 1);
}

SCENARIO(handle_is_used_after_its_end) {
    Array<float> x(N);
    Blas live;
    cublasHandle_t ended = Blas();
    cublasSscal(bug ? ended : live.handle, N, &ONE, x, 1);
}

SCENARIO(pivots_count_from_zero) {
    Array<float> matrix = {2, 0, 0, 2}, sides = {1, 1};
    Array<float *> matrices = {matrix}, solutions = {sides};
    Array<int> pivots = {1 - bug, 2 - bug};
    int info;
    cublasSgetrsBatched(Blas(), CUBLAS_OP_N, 2, 1, matrices, 2, pivots, solutions, 2, &info, 1);
}

static __global__ void take_a_while() {
    for (volatile int i = 0; i < 100000; i = i + 1)
        continue;
}

SCENARIO(scalars_and_versions_are_right) {
    Array<float> x(N * N, 1);
    Pinned pinned;
    Blas blas;
    float *alpha = (float *)pinned.at;
    take_a_while<<<1, 1>>>();
    *alpha = 3;
    REQUIRE(!cublasSscal(blas, N * N, alpha, x, 1));
    *alpha = 0;
    REQUIRE(
        !cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, alpha, NULL, N, NULL, N, &ONE, x, N));
    cusparseHandle_t sparse;
    int version;
    REQUIRE(x.get(0) == 3 && !cusparseCreate(&sparse) && !cusparseGetVersion(sparse, &version));
    REQUIRE(version / 1000 == CUSPARSE_VER_MAJOR && !cusparseDestroy(sparse));
}

SCENARIO(call_runs_with_each_launch_of_a_graph) {
    Array<float> x(N, 1);
    Stream stream;
    Blas blas;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    float factor = 2;
    REQUIRE(!cublasSetStream(blas, stream));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(!cublasSscal(blas, N, &factor, x, 1));
    factor = 0;
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&ready, graph));
    for (int round = 0; round < 3; round++)
        MUST(cudaGraphLaunch(ready, stream));
    MUST(cudaStreamSynchronize(stream));
    REQUIRE(x.get(5) == 8 && !cudaGraphExecDestroy(ready) && !cudaGraphDestroy(graph));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
