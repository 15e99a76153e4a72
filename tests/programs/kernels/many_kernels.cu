/* A module with 104 small kernels, of which a scenario launches only a few. */
#include "../scenario.h"
#include <array>
#include <cuda.h>
#include <pthread.h>
#include <utility>

#define MUST(call) REQUIRE((int)(call) == 0)
enum { COUNT = 40, STATELESS_KERNELS = 100 };

__device__ __noinline__ int scaled(int value, int factor) {
    return value * factor;
}

#ifdef CLASHES
/* The checks have a function of this name too, so the driver refuses the part that calls it. */
extern "C" __device__ __noinline__ void __cuw_find(int *values) {
    values[threadIdx.x] = 0;
}
#endif

/* The kernel needs a function and a string literal, but no variable. */
template <int FACTOR> __global__ void fill(int *values) {
#ifdef CLASHES
    if constexpr (FACTOR == 75)
        __cuw_find(values);
#endif
    if (!values)
        printf("fill has no array\n");
    values[threadIdx.x] = scaled((int)threadIdx.x, FACTOR); /* at: fill */
}

typedef void (*fill_kernel)(int *);

template <int... FACTORS>
static constexpr std::array<fill_kernel, sizeof...(FACTORS)>
list_fills(std::integer_sequence<int, FACTORS...>) {
    return {fill<FACTORS>...};
}

static constexpr auto fills = list_fills(std::make_integer_sequence<int, STATELESS_KERNELS>());

__constant__ int weight;
__device__ int total;
typedef int (*operation)(int, int);

__device__ __noinline__ int weighed(int value) {
    return scaled(value, weight);
}

__device__ int multiply(int value, int factor) {
    return value * factor;
}

/* These four have state. They are templates so that nvcc puts them after the other kernels, and not
 * first, where they would fall into part 0 anyway. */
template <int> __global__ void weigh(int *values) {
    values[threadIdx.x] = weighed((int)threadIdx.x);
}

template <int> __global__ void add_up(const int *values) {
    atomicAdd(&total, values[threadIdx.x]);
}

template <int> __global__ void choose(operation *chosen) {
    *chosen = multiply;
}

template <int> __global__ void apply(const operation *chosen, int *values) {
    values[threadIdx.x] = (*chosen)((int)threadIdx.x, 7);
}

static int *allocate_values() {
    int *values;
    MUST(cudaMalloc(&values, COUNT * sizeof *values));
    return values;
}

/* Frees the array. */
static void expect_multiples(int *values, int factor) {
    int results[COUNT];
    MUST(cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost));
    for (int i = 0; i < COUNT; i++)
        REQUIRE(results[i] == factor * i);
    MUST(cudaFree(values));
}

static void run_fill(int factor, int threads) {
    int *values = allocate_values();
    fills[factor]<<<1, threads>>>(values);
    expect_multiples(values, factor);
}

SCENARIO(one_of_many) {
    run_fill(50, COUNT + bug);
}

SCENARIO(all_of_many) {
    for (int factor = 0; factor < STATELESS_KERNELS; factor++)
        run_fill(factor, COUNT);
}

static void *run_some(void *) {
    for (int factor = 30; factor < 70; factor += 10)
        run_fill(factor, COUNT);
    return NULL;
}

SCENARIO(first_launches_in_two_threads) {
    pthread_t other;
    MUST(pthread_create(&other, NULL, run_some, NULL));
    run_some(NULL);
    MUST(pthread_join(other, NULL));
}

SCENARIO(first_launch_in_a_capture) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *values = allocate_values();
    MUST(cudaStreamCreate(&stream));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    fills[50]<<<1, COUNT + bug, 0, stream>>>(values);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    expect_multiples(values, 50);
    MUST(cudaGraphExecDestroy(executable));
    MUST(cudaGraphDestroy(graph));
    MUST(cudaStreamDestroy(stream));
}

SCENARIO(launch_after_a_reset) {
    run_fill(50, COUNT);
    MUST(cudaDeviceReset());
    run_fill(50, COUNT + bug);
}

SCENARIO(kernels_share_variables) {
    int *values = allocate_values(), three = 3, sum;
    MUST(cudaMemcpyToSymbol(weight, &three, sizeof three));
    weigh<0><<<1, COUNT>>>(values);
    add_up<0><<<1, COUNT>>>(values);
    expect_multiples(values, 3);
    MUST(cudaMemcpyFromSymbol(&sum, total, sizeof sum));
    REQUIRE(sum == 3 * COUNT * (COUNT - 1) / 2);
}

SCENARIO(kernels_share_function_pointers) {
    int *values = allocate_values();
    operation *chosen;
    MUST(cudaMalloc(&chosen, sizeof *chosen));
    choose<0><<<1, 1>>>(chosen);
    apply<0><<<1, COUNT>>>(chosen, values);
    expect_multiples(values, 7);
    MUST(cudaFree(chosen));
}

static void run_function(CUfunction function, int factor, int threads) {
    int *values = allocate_values();
    void *arguments[] = {&values};
    MUST(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL));
    expect_multiples(values, factor);
}

static CUfunction function_of(fill_kernel kernel) {
    CUfunction function;
    MUST(cudaGetFuncBySymbol(&function, (const void *)kernel));
    return function;
}

SCENARIO(found_through_the_module) {
    CUmodule module;
    CUfunction other;
    CUdeviceptr variable;
    void *same_variable;
    MUST(cuFuncGetModule(&module, function_of(fills[50])));
    MUST(cuModuleGetGlobal(&variable, NULL, module, "total"));
    MUST(cudaGetSymbolAddress(&same_variable, total));
    REQUIRE((void *)variable == same_variable);
    REQUIRE(cuModuleGetFunction(&other, module, "optional") == CUDA_ERROR_NOT_FOUND);
    MUST(cuModuleGetFunction(&other, module, "_Z4fillILi75EEvPi"));
    run_function(other, 75, COUNT + bug);
}

SCENARIO(module_is_asked_from_another_context) {
    CUfunction own = function_of(fills[50]), other;
    CUmodule module;
    MUST(cudaSetDevice(1));
    MUST(cuFuncGetModule(&module, own));
    MUST(cuModuleGetFunction(&other, module, "_Z4fillILi75EEvPi"));
    MUST(cudaSetDevice(0));
    run_function(other, 75, COUNT + bug);
}

#if CUDA_VERSION >= 12050
static CUlibrary load_library() {
    CUlibrary library;
    MUST(cudaFree(0));
    MUST(cuLibraryLoadFromFile(&library, getenv("IMAGE"), NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

SCENARIO(library_lists_its_own_kernels) {
    enum { ALL = STATELESS_KERNELS + 4 };
    CUlibrary library = load_library(), owner;
    CUmodule module;
    CUkernel kernels[ALL];
    CUfunction functions[ALL];
    unsigned kernel_count, function_count;
    MUST(cuLibraryGetModule(&module, library));
    MUST(cuLibraryGetKernelCount(&kernel_count, library));
    MUST(cuModuleGetFunctionCount(&function_count, module));
    REQUIRE(kernel_count == ALL && function_count == ALL);
    MUST(cuLibraryEnumerateKernels(kernels, ALL, library));
    MUST(cuModuleEnumerateFunctions(functions, ALL, module));
    int fills_among_kernels = 0, fills_among_functions = 0;
    for (int i = 0; i < ALL; i++) {
        const char *name;
        MUST(cuKernelGetLibrary(&owner, kernels[i]));
        REQUIRE(owner == library);
        MUST(cuKernelGetName(&name, kernels[i]));
        fills_among_kernels += strstr(name, "fill") != NULL;
        MUST(cuFuncGetName(&name, functions[i]));
        fills_among_functions += strstr(name, "fill") != NULL;
    }
    REQUIRE(fills_among_kernels == STATELESS_KERNELS && fills_among_functions == STATELESS_KERNELS);
    MUST(cuLibraryUnload(library));
}

SCENARIO(library_is_loaded_again) {
    for (int is_second = 0; is_second < 2; is_second++) {
        CUlibrary library = load_library();
        CUkernel kernel;
        MUST(cuLibraryGetKernel(&kernel, library, "_Z4fillILi75EEvPi"));
        run_function((CUfunction)kernel, 75, COUNT + (bug && is_second));
        MUST(cuLibraryUnload(library));
    }
}
#endif

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
