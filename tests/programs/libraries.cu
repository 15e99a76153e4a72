/* NVIDIA's libraries keep some blocks for good, and others with a handle. */
#include "runtime.h"
#include <cublas_v2.h>
#include <cufft.h>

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

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
