/* Thrust and CUB, whose kernels use the rare end of the instruction set. */
#include "../runtime.h"
#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

static std::vector<int> scattered(size_t count) {
    std::vector<int> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (int)(i * 2654435761U % 2001) - 1000;
    return values;
}

template <class Element>
static std::vector<Element> on_host(const thrust::device_vector<Element> &values) {
    std::vector<Element> copy(values.size());
    thrust::copy(values.begin(), values.end(), copy.begin());
    return copy;
}

SCENARIO(thrust_sorts_scans_and_reduces) {
    std::vector<int> wanted = scattered(30011);
    thrust::device_vector<int> values(wanted.begin(), wanted.end());
    thrust::transform(values.begin(), values.end(), values.begin(), thrust::negate<int>());
    std::transform(wanted.begin(), wanted.end(), wanted.begin(), std::negate<int>());
    REQUIRE(thrust::reduce(values.begin(), values.end()) ==
            std::accumulate(wanted.begin(), wanted.end(), 0));
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
    REQUIRE(on_host(values) == wanted);
    thrust::sort(values.begin(), values.end());
    std::sort(wanted.begin(), wanted.end());
    REQUIRE(on_host(values) == wanted);
}

// The exchange reads the whole tile from its shared memory, although only half of it is written.
static __global__ void keep_the_even(int *values) {
    using Exchange = cub::BlockExchange<int, 64, 1>;
    __shared__ Exchange::TempStorage scratch;
    int own = threadIdx.x, value[1] = {own}, rank[1] = {own % 2 ? -1 : own / 2};
    Exchange(scratch).ScatterToStripedGuarded(value, value, rank);
    int neighbour = __shfl_xor_sync(~0u, value[0], 1);
    if (own < 32)
        values[own] = neighbour;
}

SCENARIO(cub_exchanges_a_partial_tile) {
    Array<int> values(32);
    keep_the_even<<<1, 64>>>(values);
    REQUIRE(values.get(30) == 62);
}

static __global__ void sort_scan_and_sum(int *values, int *total) {
    using Sort = cub::BlockRadixSort<int, 128, 2>;
    using Scan = cub::BlockScan<int, 128>;
    using Sum = cub::BlockReduce<int, 128>;
    __shared__ union {
        Sort::TempStorage sort;
        Scan::TempStorage scan;
        Sum::TempStorage sum;
    } scratch;
    int *own = values + 2 * threadIdx.x, pair[2] = {own[0], own[1]};
    Sort(scratch.sort).Sort(pair);
    __syncthreads();
    Scan(scratch.scan).InclusiveSum(pair, pair);
    __syncthreads();
    int sum = Sum(scratch.sum).Sum(pair);
    own[0] = pair[0], own[1] = pair[1];
    if (!threadIdx.x)
        *total = sum;
}

SCENARIO(block_algorithms_of_cub) {
    std::vector<int> wanted = scattered(256);
    Array<int> values(wanted), total(1);
    sort_scan_and_sum<<<1, 128>>>(values, total);
    std::sort(wanted.begin(), wanted.end());
    std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
    REQUIRE(values.get(100) == wanted[100] &&
            total.get(0) == std::accumulate(wanted.begin(), wanted.end(), 0));
}

SCENARIO(thrust_compacts_in_place) {
    std::vector<int> pairs(30000);
    for (size_t i = 0; i < pairs.size(); i++)
        pairs[i] = i / 2;
    Array<int> values(pairs);
    REQUIRE(thrust::unique(thrust::device, values.at, values.at + 30000) == values.at + 15000);
}
