/* The kernel that compares two arrays. Each thread loads 16-byte chunks of both, skips those that a
 * cheap test accepts, and applies the exact comparison rules to the rest. Each thread block then
 * merges its threads' statistics and writes them to pinned memory. */
#include "device/cuda/kernels.h"

namespace {

constexpr unsigned THREADS = CUW_SCAN_THREADS;

union Chunk {
    uint4 whole;
    unsigned words[4];
    unsigned char bytes[16];
};

/* Loads an unaligned or partial chunk. Bytes past `length` are zero, so they match in both arrays.
 * Constant indices keep the chunk in registers. */
__device__ __noinline__ uint4 load_slowly(uintptr_t at, unsigned length) {
    Chunk chunk = {};
    if (length == sizeof chunk && at % 4 == 0) {
#pragma unroll
        for (unsigned i = 0; i < 4; i++)
            chunk.words[i] = ((const unsigned *)at)[i];
    } else {
#pragma unroll
        for (unsigned i = 0; i < sizeof chunk; i++)
            chunk.words[i / 4] |= i < length ? ((const unsigned char *)at)[i] << i % 4 * 8 : 0;
    }
    return chunk.whole;
}

__device__ __forceinline__ Chunk load(uintptr_t at, size_t left) {
    return {left >= sizeof(Chunk) && at % sizeof(Chunk) == 0
                ? *(const uint4 *)at
                : load_slowly(at, min(left, sizeof(Chunk)))};
}

/* The exact rules cannot keep up with memory bandwidth when every element differs a little. So a
 * chunk is skipped if arithmetic in its own precision shows that it is within tolerance, and that
 * no error in it exceeds the largest seen so far (the `record`). */
template <class Real, class Bits> struct Sieve {
    struct Limits {
        Bits ulps;
        Real absolute, relative;
    };
    static constexpr Bits SIGN = Bits(1) << (8 * sizeof(Bits) - 1), CLOSE = 1 << 22;
    static constexpr Bits INFINITE = sizeof(Bits) == 4 ? 0x7f800000 : Bits(0x7ffULL << 52);

    /* Rounds the limits down, so that they never exceed the true ones. The ulps are capped at
     * CLOSE, because numbers that close are subtracted exactly. */
    static __device__ Limits below(uint64_t ulps, double absolute, double relative) {
        relative = min(relative, 1.0) * (1 - 1e-6);
        if (sizeof(Real) == sizeof(float))
            return {Bits(min(ulps, uint64_t(CLOSE))), __double2float_rd(absolute),
                    __double2float_rd(relative)};
        return {Bits(min(ulps, uint64_t(CLOSE))), Real(absolute), Real(relative)};
    }

    static __device__ float times(float a, float b) { return __fmul_rd(a, b); }
    static __device__ double times(double a, double b) { return __dmul_rd(a, b); }

    static __device__ __forceinline__ bool
    passes(const Chunk &a, const Chunk &b, const Limits &tolerance, const volatile Limits &shared) {
        const Limits record = {shared.ulps, shared.absolute, shared.relative};
        bool plain = true, by_ulps = true, by_absolute = true, by_relative = true;
#pragma unroll
        for (unsigned at = 0; at < sizeof(Chunk); at += sizeof(Real)) {
            Bits bits[2];
            Real x, y;
            memcpy(&bits[0], a.bytes + at, sizeof x), memcpy(&bits[1], b.bytes + at, sizeof x);
            memcpy(&x, &bits[0], sizeof x), memcpy(&y, &bits[1], sizeof y);
            const Bits larger = max(bits[0], bits[1]), ulps = larger - min(bits[0], bits[1]);
            const Real error = fabs(x - y), size = fmax(fabs(x), fabs(y));
            plain &= (larger & ~SIGN) < INFINITE && ulps <= record.ulps &&
                     error <= record.absolute && error <= times(record.relative, size);
            by_ulps &= ulps <= tolerance.ulps;
            by_absolute &= error <= tolerance.absolute;
            by_relative &= error <= times(tolerance.relative, size);
        }
        return plain && (by_ulps || by_absolute || by_relative);
    }

    /* Raises the record to the thread's maxima. An integer atomicMax works, because non-negative
     * floats are ordered like their bit patterns. */
    static __device__ void raise(Limits &record, const cuw_statistics_ &statistics) {
        const Limits mine =
            below(statistics.max_ulps, statistics.max_absolute, statistics.max_relative);
        Bits bits[3];
        memcpy(bits, &mine, sizeof mine);
        for (int i = 0; i < 3; i++)
            if (bits[i] > ((volatile Bits *)&record)[i])
                atomicMax((Bits *)&record + i, bits[i]);
    }
};

template <cuw_type TYPE> struct SieveFor : Sieve<double, unsigned long long> {};
template <> struct SieveFor<CUW_FLOAT> : Sieve<float, unsigned> {};
template <> struct SieveFor<CUW_COMPLEX_FLOAT> : Sieve<float, unsigned> {};

template <cuw_type TYPE, class Limits>
__device__ __forceinline__ void add(cuw_statistics_ &statistics, const cuw_compare_options &options,
                                    const Limits &tolerance, Limits &record, const Chunk &a,
                                    const Chunk &b, uint64_t index) {
    const unsigned bytes = cuw_type_bytes_(TYPE);
    if (TYPE >= CUW_FLOAT ? SieveFor<TYPE>::passes(a, b, tolerance, record)
                          : a.whole.x == b.whole.x && a.whole.y == b.whole.y &&
                                a.whole.z == b.whole.z && a.whole.w == b.whole.w)
        return;
#pragma unroll
    for (unsigned at = 0; at < sizeof(Chunk); at += bytes)
        cuw_statistics_add_(&statistics, TYPE, &options, a.bytes + at, b.bytes + at,
                            index + at / bytes);
    if (TYPE >= CUW_FLOAT)
        SieveFor<TYPE>::raise(record, statistics);
}

__device__ void publish(const cuw_statistics_ &mine, cuw_scan_results *results) {
    __shared__ cuw_statistics_ all[THREADS];
    if (!__syncthreads_or(mine.mismatches || mine.max_ulps))
        return;
    all[threadIdx.x] = mine;
    for (unsigned half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            cuw_statistics_merge_(&all[threadIdx.x], &all[threadIdx.x + half]);
    }
    if (!threadIdx.x) {
        results->statistics[blockIdx.y * gridDim.x + blockIdx.x] = all[0];
        results->any = 1;
    }
}

template <cuw_type TYPE>
__global__ void __launch_bounds__(THREADS)
    scan_rows(const cuw_scan scan, cuw_scan_results *results) {
    const size_t bytes = cuw_type_bytes_(TYPE), width = scan.count * bytes;
    const size_t stride = (size_t)gridDim.x * THREADS * sizeof(Chunk);
    const auto tolerance =
        SieveFor<TYPE>::below(scan.options.ulps, scan.options.absolute, scan.options.relative);
    __shared__ typename SieveFor<TYPE>::Limits record;
    if (!threadIdx.x)
        record = {};
    __syncthreads();
    cuw_statistics_ mine = {};
    for (size_t row = blockIdx.y; row < scan.rows; row += gridDim.y) {
        const uintptr_t a = scan.at[0] + row * scan.pitch[0], b = scan.at[1] + row * scan.pitch[1];
        size_t at = (blockIdx.x * THREADS + threadIdx.x) * sizeof(Chunk);
        if (at >= width)
            continue;
        /* The next chunks are loaded while the current ones are compared. */
        Chunk left = load(a + at, width - at), right = load(b + at, width - at);
        for (; at < width; at += stride) {
            const Chunk this_left = left, this_right = right;
            if (at + stride < width) {
                left = load(a + at + stride, width - at - stride);
                right = load(b + at + stride, width - at - stride);
            }
            add<TYPE>(mine, scan.options, tolerance, record, this_left, this_right,
                      scan.first + row * scan.count + at / bytes);
        }
    }
    publish(mine, results);
}

} // namespace

cudaError_t cuw_load_scan(cuw_type type, cudaFunction_t *kernel) {
#define KERNEL(type) (const void *)scan_rows<type>,
    const void *kernels[] = {CUW_EACH_TYPE(KERNEL)};
    return cudaGetFuncBySymbol(kernel, kernels[type]);
}
