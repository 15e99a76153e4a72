#include "device/cuda/kernels.h"

namespace {

constexpr unsigned THREADS = CUW_SCAN_THREADS;

union Chunk {
    uint4 whole;
    unsigned words[4];
    unsigned char bytes[16];
};

/* Past `length` it is zero, in both arrays alike. Constant indices keep it in registers. */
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

template <cuw_type TYPE>
__device__ __forceinline__ void add(cuw_tally_ &tally, const cuw_compare_options &options,
                                    const Chunk &a, const Chunk &b, uint64_t index) {
    const unsigned bytes = cuw_type_bytes_(TYPE);
    unsigned differing = 0, special = 0;
#pragma unroll
    for (unsigned i = 0; i < 4; i++) { /* any word that may start a NaN or an infinity is special */
        differing |= a.words[i] ^ b.words[i];
        special |= TYPE >= CUW_FLOAT && (a.words[i] & 0x7f800000) == 0x7f800000 &&
                   (cuw_part_bytes_(TYPE) == 4 || i % 2);
    }
    if (!differing && !special)
        return;
#pragma unroll
    for (unsigned at = 0; at < sizeof(Chunk); at += bytes)
        cuw_tally_add_(&tally, TYPE, &options, a.bytes + at, b.bytes + at, index + at / bytes);
}

__device__ void publish(const cuw_tally_ &mine, cuw_scan_results *results) {
    __shared__ cuw_tally_ all[THREADS];
    if (!__syncthreads_or(mine.mismatches || mine.max_ulps))
        return;
    all[threadIdx.x] = mine;
    for (unsigned half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            cuw_tally_merge_(&all[threadIdx.x], &all[threadIdx.x + half]);
    }
    if (!threadIdx.x) {
        results->tallies[blockIdx.y * gridDim.x + blockIdx.x] = all[0];
        results->any = 1;
    }
}

template <cuw_type TYPE>
__global__ void __launch_bounds__(THREADS)
    scan_rows(const cuw_scan scan, cuw_scan_results *results) {
    const size_t bytes = cuw_type_bytes_(TYPE), width = scan.count * bytes;
    const size_t stride = (size_t)gridDim.x * THREADS * sizeof(Chunk);
    cuw_tally_ mine = {};
    for (size_t row = blockIdx.y; row < scan.rows; row += gridDim.y) {
        const uintptr_t a = scan.at[0] + row * scan.pitch[0], b = scan.at[1] + row * scan.pitch[1];
        size_t at = (blockIdx.x * THREADS + threadIdx.x) * sizeof(Chunk);
        if (at >= width)
            continue;
        /* The next chunks are on their way while these are compared. */
        Chunk left = load(a + at, width - at), right = load(b + at, width - at);
        for (; at < width; at += stride) {
            const Chunk this_left = left, this_right = right;
            if (at + stride < width) {
                left = load(a + at + stride, width - at - stride);
                right = load(b + at + stride, width - at - stride);
            }
            add<TYPE>(mine, scan.options, this_left, this_right,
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
