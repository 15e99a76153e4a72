/* Measures checked library calls. Usage: libraries small_calls | large_calls
 *
 * small_calls is a loop of small cuBLAS calls, to be timed on a GPU. large_calls is for --cpu, and
 * compares a large matrix product and FFT with direct calls of the host's libraries. */
#include "timing.h"
#include <cublas_v2.h>
#include <cufft.h>
#include <dlfcn.h>
#include <string.h>
#include <vector>

static cublasHandle_t handle;

static double *upload(const std::vector<double> &values) {
    double *array;
    MUST(cudaMalloc(&array, values.size() * sizeof *array));
    MUST(cudaMemcpy(array, values.data(), values.size() * sizeof *array, cudaMemcpyHostToDevice));
    return array;
}

static void small_calls() {
    const int n = 64;
    double *matrix = upload(std::vector<double>(n * (n + 2), 1)), *x = matrix + n * n, *y = x + n,
           small = 1e-9, zero = 0, norm;
    for (int step = 0; step < 200000; step++) {
        MUST(cublasDgemv(handle, CUBLAS_OP_N, n, n, &small, matrix, n, x, 1, &zero, y, 1));
        MUST(cublasDaxpy(handle, n, &small, y, 1, x, 1));
        MUST(cublasDscal(handle, n, &small, y, 1));
        MUST(step % 20 == 0 && cublasDdot(handle, n, x, 1, y, 1, &norm));
    }
    MUST(cudaFree(matrix));
}

template <class Result, class... Arguments>
static Result call_on_host(const char *file, const char *name, Arguments... arguments) {
    void *function = dlsym(dlopen(file, RTLD_NOW), name);
    MUST(!function);
    return ((Result(*)(Arguments...))function)(arguments...);
}

static void large_product() {
    int n = 1536;
    std::vector<double> host(3 * n * n, 1);
    double *device = upload(host), one = 1, zero = 0, checked, direct;
    TIME(checked, 1,
         MUST(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, device, n,
                          device + n * n, n, &zero, device + 2 * n * n, n) ||
              cudaDeviceSynchronize()));
    TIME(direct, 1,
         call_on_host<void>("libopenblas.so.0", "dgemm_", "N", "N", &n, &n, &n, &one, &host[0], &n,
                            &host[n * n], &n, &zero, &host[2 * n * n], &n));
    printf("| cublasDgemm of order %d | %.3f | %.2f |\n", n, direct, checked / direct);
    MUST(cudaFree(device));
}

static void large_transform() {
    const int n = 128, half = 2 * n * n * n, estimate = 1 << 6;
    std::vector<double> host(2 * half, 1);
    double *device = upload(host), checked, direct;
    cufftHandle plan;
    MUST(cufftPlan3d(&plan, n, n, n, CUFFT_Z2Z));
    TIME(checked, 1,
         MUST(cufftExecZ2Z(plan, (cufftDoubleComplex *)device,
                           (cufftDoubleComplex *)(device + half), CUFFT_FORWARD) ||
              cudaDeviceSynchronize()));
    void *on_host = call_on_host<void *>("libfftw3.so.3", "fftw_plan_dft_3d", n, n, n, &host[0],
                                         &host[half], CUFFT_FORWARD, estimate);
    TIME(direct, 1, call_on_host<void>("libfftw3.so.3", "fftw_execute", on_host));
    printf("| cufftExecZ2Z of %d cubed | %.3f | %.2f |\n", n, direct, checked / direct);
    MUST(cufftDestroy(plan) || cudaFree(device));
}

int main(int argc, char **argv) {
    MUST(argc != 2 || cublasCreate(&handle));
    if (!strcmp(argv[1], "small_calls")) {
        small_calls();
    } else {
        puts("\n| Call | Host library, s | Under --cpu |\n|---|---|---|");
        large_product();
        large_transform();
    }
    return cublasDestroy(handle);
}
