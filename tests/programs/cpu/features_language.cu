/* What device code can say, and what the device gives it. Each scenario checks its own result. */
#include "../runtime.h"
#include <cassert>
#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

struct Shape {
    __device__ virtual int corners() const = 0;
};
struct Triangle : Shape {
    __device__ int corners() const override { return 3; }
};
struct Square : Shape {
    __device__ int corners() const override { return 4; }
};

struct Large {
    char tag;
    double values[5];
};

static __device__ __noinline__ Large doubled(Large from) {
    for (double &value : from.values)
        value *= 2;
    return from;
}

static __device__ int twice(int x) {
    return 2 * x;
}

static __device__ int square(int x) {
    return x * x;
}

__device__ int (*operations[])(int) = {twice, square, nullptr};

static __device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static __global__ void call_in_every_way(int *out, Large large, int shift) {
    int i = threadIdx.x;
    Triangle triangle;
    Square four;
    const Shape *shape = i % 3 ? (const Shape *)&triangle : &four;
    int operated = operations[i % 2 + shift](i); /* at: calls_of_every_kind */
    out[i] = 1000000 * shape->corners() + 1000 * operated + fibonacci(i % 10) +
             (int)doubled(large).values[i % 5];
}

SCENARIO(calls_of_every_kind) {
    Array<int> out(32);
    call_in_every_way<<<1, 32>>>(out, Large{1, {10, 20, 30, 40, 50}}, bug);
    REQUIRE(out.get(9) == 4081134 && out.get(8) == 3016101);
}

__device__ int counter = 5;
__constant__ double weights[] = {0.5, -1.25, 3e-3};
__device__ short primes[2][3] = {{2, 3, 5}, {7, -11}};
struct __attribute__((packed)) Named {
    char initial;
    const char *name;
    int *where;
};
__device__ Named named = {'n', "second" + 1, &counter};

static __global__ void use_variables(double *out) {
    *out = weights[1] * primes[1][1] + primes[1][2] + named.name[1] + ++*named.where;
}

SCENARIO(variables_have_their_values) {
    for (int reset = 0; reset < 2; reset++) {
        {
            Array<double> out(1);
            double weight;
            int count;
            MUST(cudaMemcpyFromSymbol(&weight, weights, sizeof weight, 16));
            use_variables<<<1, 1>>>(out);
            MUST(cudaMemcpyFromSymbol(&count, counter, sizeof count));
            REQUIRE(weight == 3e-3 && count == 6 && out.get(0) == 13.75 + 'c' + 6);
        }
        MUST(cudaDeviceReset());
    }
}

static __global__ void greet(const char *missing) {
    printf("%d|%5.2f|%-4s|%lld|%c|%#x|%%|%.2s|%*d|%e|%s\n", (int)threadIdx.x - 1, 2.5f, "ab",
           -(1LL << 40), 'z', 255u, "xyz", 3, 7, 1e-300, missing);
}

SCENARIO(output_comes_at_the_wait) {
    greet<<<1, 2>>>(nullptr);
    puts("before");
    MUST(cudaDeviceSynchronize());
    puts("after");
}

static __global__ void insist(int limit) {
    assert(threadIdx.x < limit); /* at: assertion_fails */
}

SCENARIO(assertion_fails) {
    Device block;
    insist<<<1, 40>>>(bug ? 37 : 40);
    REQUIRE(cudaDeviceSynchronize() == (bug ? cudaErrorAssert : cudaSuccess));
    REQUIRE(cudaMemset(block, 0, 1) == (bug ? cudaErrorAssert : cudaSuccess));
}

static __global__ void use_heap(int *failures, int offset) {
    char *block = (char *)malloc(100), *huge = (char *)malloc(1 << 30);
    block[99] = 1;
    *failures = !huge;
    free(block + offset); /* at: device_frees_the_wrong_pointer */
}

SCENARIO(device_frees_the_wrong_pointer) {
    Array<int> failures(1);
    use_heap<<<1, 1>>>(failures, bug ? 4 : 0);
    REQUIRE(failures.get(0) == 1);
}

static __global__ void evaluate(double *out, double x) {
    float y = x;
    __half2 pair =
        __hfma2(__floats2half2_rn(y, 2), __floats2half2_rn(4, y), __floats2half2_rn(1, 1));
    const double values[] = {exp(x),
                             log(x),
                             sin(1e10 * x),
                             pow(x, 2.5),
                             erf(x),
                             cbrt(x),
                             atan2(x, 3.0),
                             expf(y),
                             sinf(y),
                             powf(y, 2.5f),
                             __low2float(pair) + __high2float(pair),
                             __bfloat162float(__float2bfloat16(y) * __float2bfloat16(2))};
    out[threadIdx.x] = values[threadIdx.x];
}

SCENARIO(mathematics) {
    const double x = 0.75,
                 wanted[] = {exp(x),        log(x), sin(1e10 * x), pow(x, 2.5), erf(x), cbrt(x),
                             atan2(x, 3.0), exp(x), sin(x),        pow(x, 2.5), 6.5,    1.5};
    Array<double> out(12);
    evaluate<<<1, 12>>>(out, x);
    for (int i = 0; i < 12; i++)
        REQUIRE(fabs(out.get(i) / wanted[i] - 1) < (i < 7 ? 1e-15 : 5e-7));
}

static cudaTextureObject_t texture_over(cudaResourceDesc memory, cudaTextureDesc how = {}) {
    cudaTextureObject_t texture;
    MUST(cudaCreateTextureObject(&texture, &memory, &how, nullptr));
    return texture;
}

static __global__ void fetch(float *out, cudaTextureObject_t pairs, cudaTextureObject_t bytes,
                             cudaTextureObject_t rows) {
    out[0] = tex1Dfetch<float2>(pairs, 1).y; /* at: textures_over_linear_memory */
    out[1] = tex1Dfetch<float2>(pairs, 1000).x;
    out[2] = tex1Dfetch<float>(bytes, 1);
    out[3] = tex2D<float>(rows, 2.5f, 1.5f);
    out[4] = tex2D<float>(rows, 50, -3);
}

SCENARIO(textures_over_linear_memory) {
    std::vector<float> values(64);
    for (int i = 0; i < 64; i++)
        values[i] = i;
    Array<float> table(values),
        small(std::vector<float>(values.begin(), values.begin() + (bug ? 3 : 4))), out(5);
    Array<unsigned char> levels{0, 51, 255};
    cudaResourceDesc pairs = {cudaResourceTypeLinear}, bytes = pairs,
                     rows = {cudaResourceTypePitch2D};
    pairs.res.linear = {small, cudaCreateChannelDesc<float2>(), 16};
    bytes.res.linear = {levels, cudaCreateChannelDesc<unsigned char>(), 3};
    rows.res.pitch2D = {table, cudaCreateChannelDesc<float>(), 20, 2, 128};
    cudaTextureDesc fractions = {};
    fractions.readMode = cudaReadModeNormalizedFloat;
    cudaTextureObject_t textures[] = {texture_over(pairs), texture_over(bytes, fractions),
                                      texture_over(rows)};
    fetch<<<1, 1>>>(out, textures[0], textures[1], textures[2]);
    REQUIRE(out.get(0) == 3 && out.get(1) == 0 && out.get(2) == 0.2f && out.get(3) == 34 &&
            out.get(4) == 19);
    for (cudaTextureObject_t texture : textures)
        MUST(cudaDestroyTextureObject(texture));
}

static __global__ void clear_matrix(float *out, bool uses_tensor_cores) {
    using namespace nvcuda::wmma;
    fragment<accumulator, 16, 16, 16, float> zeroes;
    fill_fragment(zeroes, 0);
    if (uses_tensor_cores)
        store_matrix_sync(out, zeroes, 16, mem_row_major); /* at: tensor_cores */
}

SCENARIO(tensor_cores) {
    Array<float> out(256);
    clear_matrix<<<1, 32>>>(out, bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void __launch_bounds__(128) bounded(int *out) {
    __shared__ int tile[10000];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    *out = tile[*out];
}

SCENARIO(kernels_have_their_limits) {
    Array<int> out(1);
    cudaFuncAttributes attributes;
    int blocks;
    MUST(cudaFuncGetAttributes(&attributes, bounded));
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 0));
    REQUIRE(attributes.maxThreadsPerBlock == 128 && attributes.sharedSizeBytes == 40000 &&
            blocks == 5);
    bounded<<<1, bug ? 256 : 1>>>(out); /* at: kernels_have_their_limits */
    REQUIRE((cudaGetLastError() != cudaSuccess) == bug);
}

static __global__ void pass_time(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

SCENARIO(clocks_advance) {
    cudaEvent_t before, after;
    float milliseconds;
    MUST(cudaEventCreate(&before));
    MUST(cudaEventCreate(&after));
    MUST(cudaEventRecord(before));
    pass_time<<<1, 1>>>(100000000);
    MUST(cudaEventRecord(after));
    MUST(cudaEventSynchronize(after));
    MUST(cudaEventElapsedTime(&milliseconds, before, after));
    REQUIRE(milliseconds > 1);
}

static __global__ void touch_sparsely(char *block, size_t step) {
    block[threadIdx.x * step] = 1;
}

SCENARIO(memory_follows_what_is_touched) {
    char *block;
    long pages;
    MUST(cudaMalloc(&block, 4L << 30));
    touch_sparsely<<<1, 64>>>(block, 64 << 20);
    MUST(cudaDeviceSynchronize());
    FILE *sizes = fopen("/proc/self/statm", "r");
    REQUIRE(fscanf(sizes, "%*d %ld", &pages) == 1 && pages < (256 << 20) / 4096);
    MUST(cudaFree(block));
}
