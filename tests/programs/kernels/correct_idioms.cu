/* Correct kernels whose habits tempt a check of their accesses to a false alarm. */
#include "../runtime.h"
#include <cooperative_groups.h>
#include <cuda/atomic>

static __global__ void count_up(int *from, long first, int count) {
    if (threadIdx.x < count)
        from[first + threadIdx.x] = threadIdx.x;
}

SCENARIO(arrays_that_start_anywhere) {
    Array<int> before(256), block(256), after(256);
    for (long first : {1L, -1L, 256L, -256L, block - before, block - after + 9, 1L << 30})
        for (int round = 0; round < 3; round++) {
            MUST(cudaMemset(block, 0, 256 * sizeof(int)));
            count_up<<<1, 256>>>((int *)((uintptr_t)(int *)block - first * sizeof(int)) +
                                     (first == block - before ? 3 : 0),
                                 first - (first == block - before ? 3 : 0), 256);
            REQUIRE(block.get(255) == 255);
        }
}

static __global__ void sum_backwards(const int *end, const int *begin, int *sum) {
    while (end != begin)
        *sum += *--end;
}

SCENARIO(end_pointer) {
    Array<int> block(128, 1), next(128, 2), sum(1);
    sum_backwards<<<1, 1>>>(block + 128, block, sum);
    REQUIRE(sum.get(0) == 128);
}

static __global__ void relax(int *a, int *b, int steps) {
    for (int step = 0; step < steps; step++) {
        b[threadIdx.x] = a[(threadIdx.x + 1) % blockDim.x] + 1;
        __syncthreads();
        int *old = a;
        a = b;
        b = old;
    }
}

SCENARIO(swapped_pointers) {
    Array<int> a(64), b(64);
    relax<<<1, 64>>>(a, b, 7);
    REQUIRE(b.get(3) == 7);
}

static __global__ void at_a_distance(char *base, const char *from, const char *to) {
    *(int *)(base + (to - from)) = 5;
}

SCENARIO(difference_of_pointers) {
    Array<int> a(64), b(64);
    at_a_distance<<<1, 1>>>((char *)(int *)a, (char *)(int *)a, (char *)(b + 3));
    REQUIRE(b.get(3) == 5);
}

struct Node {
    Node *next;
    int value;
};

static __global__ void sum_list(const Node *at, int *sum) {
    for (; at; at = at->next)
        *sum += at->value;
}

SCENARIO(linked_list) {
    Array<Node> last({Node{nullptr, 4}}), middle({Node{last, 2}}), first({Node{middle, 1}});
    Array<int> sum(1);
    sum_list<<<1, 1>>>(first, sum);
    REQUIRE(sum.get(0) == 7);
}

static __global__ void use_heap(int *out) {
    int *own = (int *)malloc(8 * sizeof(int));
    for (int i = 0; i < 8; i++)
        own[i] = i;
    out[threadIdx.x] = own[threadIdx.x % 8];
    free(own);
    if (threadIdx.x == 5)
        printf("thread %d has %s %.1f\n", threadIdx.x, "printed", 0.5);
}

SCENARIO(device_heap_and_printf) {
    Array<int> out(32);
    use_heap<<<1, 32>>>(out);
    REQUIRE(out.get(13) == 5);
}

__device__ int table[16];

static __device__ __noinline__ int swap(int *where, int value) {
    int old = *where;
    *where = value;
    return old;
}

static __global__ void every_space(int *out, int *variable, int pick) {
    __shared__ int tile[4];
    int own[4] = {0};
    tile[pick] = 0;
    for (int *where : {out + 1, variable + 15, &table[pick], &tile[pick], &own[pick]})
        swap(where, 3), *out += swap(where, 0);
}

SCENARIO(generic_addresses) {
    Array<int> out(2);
    int *variable;
    MUST(cudaGetSymbolAddress((void **)&variable, table));
    every_space<<<1, 1>>>(out, variable, 3);
    REQUIRE(out.get(0) == 15);
}

static __global__ void hold_many_values(float *values, int rounds) {
    float held[52];
#pragma unroll
    for (int i = 0; i < 52; i++)
        held[i] = values[i * 1024 + threadIdx.x];
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < 52; i++)
            held[i] += held[(i + 1) % 52];
#pragma unroll
    for (int i = 0; i < 52; i++)
        values[i * 1024 + threadIdx.x] = held[i];
}

static __global__ void __launch_bounds__(1024, 2) use_all_shared_memory(int *out) {
    __shared__ int tile[12288];
    for (int i = threadIdx.x; i < 12288; i += blockDim.x)
        tile[i] = i;
    __syncthreads();
    out[threadIdx.x] = tile[12287 - threadIdx.x];
}

struct Bulk {
    int *out;
    char filler[4096 - sizeof(int *)];
};

static __global__ void use_all_parameters(Bulk bulk) {
    *bulk.out = bulk.filler[threadIdx.x];
}

SCENARIO(launches_at_their_limits) {
    Array<float> values(52 * 1024, 1);
    Array<int> out(1024);
    hold_many_values<<<1, 1024>>>(values, 1);
    use_all_shared_memory<<<1, 1024>>>(out);
    use_all_parameters<<<1, 1>>>({out, {9}});
    MUST(cudaGetLastError());
    REQUIRE(values.get(0) == 2 && out.get(0) == 9 && out.get(1) == 12286);
}

static __global__ void rotate(int *values) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    values[grid.thread_rank()] = blockIdx.x;
    grid.sync();
    int next = values[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = next;
}

SCENARIO(cooperative_launch_at_full_occupancy) {
    int each, processors;
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, rotate, 256, 0));
    MUST(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    Array<int> values(each * processors * 256);
    void *arguments[] = {&values.at};
    MUST(cudaLaunchCooperativeKernel((void *)rotate, each * processors, 256, arguments));
    REQUIRE(values.get(0) == 1);
}

SCENARIO(graph_updates) {
    Stream stream;
    Array<int> small(8), large(64), other(32);
    long first = 0;
    int count = 8;
    void *arguments[] = {&small.at, &first, &count};
    cudaKernelNodeParams kernel = {(void *)count_up, 1, 64, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo update;
    REQUIRE(!cudaGraphCreate(&graph, 0) && !cudaGraphAddKernelNode(&node, graph, NULL, 0, &kernel));
    MUST(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cudaGraphLaunch(executable, stream));
    *arguments = &large.at, count = 64;
    MUST(cudaGraphExecKernelNodeSetParams(executable, node, &kernel));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaGraphKernelNodeGetParams(node, &kernel));
    memcpy(kernel.kernelParams[0], &other.at, sizeof other.at);
    MUST(cudaGraphKernelNodeSetParams(node, &kernel));
    REQUIRE(!cudaGraphExecUpdate(executable, graph, &update) &&
            !cudaGraphLaunch(executable, stream));
    MUST(cudaStreamSynchronize(stream));
    REQUIRE(small.get(7) == 7 && large.get(63) == 63 && other.get(7) == 7);
}

SCENARIO(blocks_come_and_go_in_streams) {
    Stream streams[3];
    for (int step = 0; step < 600; step++) {
        cudaStream_t stream = streams[step % 3];
        int *block, **row, count = 1 + step % 250;
        MUST(cudaMallocAsync(&block, count * sizeof(int), stream));
        MUST(cudaMallocAsync(&row, sizeof(Node), stream));
        Node node = {nullptr, step};
        MUST(cudaMemcpyAsync(row, &node, sizeof node, TO_DEVICE, stream));
        count_up<<<1, 256, 0, stream>>>(block, 0, count);
        sum_list<<<1, 1, 0, stream>>>((Node *)row, block);
        REQUIRE(!cudaFreeAsync(block, stream) && !cudaFreeAsync(row, stream));
    }
    MUST(cudaDeviceSynchronize());
}

SCENARIO(kernels_after_a_reset) {
    for (int round = 0; round < 2; round++) {
        {
            Array<int> block(32);
            count_up<<<1, 32>>>(block, 0, 32);
            REQUIRE(block.get(31) == 31);
        }
        MUST(cudaDeviceReset());
    }
}

SCENARIO(reset_with_no_blocks) {
    void *variable;
    MUST(cudaGetSymbolAddress(&variable, table));
    count_up<<<1, 1>>>((int *)variable, 0, 1);
    MUST(cudaDeviceReset());
    MUST(cudaDeviceSynchronize());
}

static __global__ void mirror(int *values, int count) {
    __shared__ int tile[64];
    if (threadIdx.x >= count)
        return;
    tile[threadIdx.x] = values[threadIdx.x] + threadIdx.x;
    __syncthreads();
    values[threadIdx.x] = tile[count - 1 - threadIdx.x];
}

SCENARIO(early_return_before_a_barrier) {
    Array<int> values(45);
    mirror<<<1, 64>>>(values, 45);
    REQUIRE(values.get(0) == 44);
}

static __device__ __noinline__ int fold(const int *values, int count) {
    return count ? fold(values + 1, count - 1) % 1000 * 2 + *values : 0;
}

static __global__ void fold_all(int *values, int count) {
    *values = fold(values, count);
}

SCENARIO(deep_recursion) {
    Array<int> values(9, 1);
    fold_all<<<1, 1>>>(values, 9);
    REQUIRE(values.get(0) == 511);
}

__device__ unsigned short arrivals;

static __global__ void count_in_shorts(unsigned short *counts) {
    using counter = cuda::atomic_ref<unsigned short, cuda::thread_scope_device>;
    counter(counts[2]).fetch_add(counter(arrivals).fetch_add(1));
}

SCENARIO(atomics_on_two_bytes) {
    Array<unsigned short> counts(3);
    count_in_shorts<<<1, 4>>>(counts);
    REQUIRE(counts.get(2) == 0 + 1 + 2 + 3);
}

static __global__ void unpack(uintptr_t packed) {
    *(packed ? (int *)(packed >> 8) : table) = 7;
}

SCENARIO(packed_pointer) {
    Array<int> value(1);
    unpack<<<1, 1>>>((uintptr_t)value.at << 8);
    REQUIRE(value.get(0) == 7);
}

static __global__ void write_late(int *const *where, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
    **(int *const volatile *)where = 1;
}

SCENARIO(graphs_beside_a_free) {
    Stream streams[2];
    Array<int> lasting(1);
    int *passing;
    MUST(cudaMallocAsync(&passing, sizeof(int), streams[0]));
    Array<int *> targets(std::vector<int *>{passing, lasting});
    cudaGraphExec_t graphs[2];
    for (int i = 0; i < 2; i++) {
        cudaGraph_t graph;
        MUST(cudaStreamBeginCapture(streams[i], cudaStreamCaptureModeGlobal));
        write_late<<<1, 1, 0, streams[i]>>>(targets + i, i ? 0 : 100000000);
        MUST(cudaStreamEndCapture(streams[i], &graph));
        MUST(cudaGraphInstantiateWithFlags(&graphs[i], graph, 0));
    }
    MUST(cudaGraphLaunch(graphs[0], streams[0]));
    MUST(cudaFreeAsync(passing, streams[0]));
    MUST(cudaGraphLaunch(graphs[1], streams[1]));
    MUST(cudaDeviceSynchronize());
    REQUIRE(lasting.get(0) == 1);
}

static __global__ void accumulate(float *sums, const float *x, const int *index) {
    float product = x[threadIdx.x] * x[threadIdx.x + 1];
    sums[threadIdx.x] = product + x[index[threadIdx.x]] - x[0] * x[2];
}

/* The test compares what this prints with a native run's. */
SCENARIO(rounding) {
    std::vector<float> x(257);
    for (size_t i = 0; i < x.size(); i++)
        x[i] = 1.0f / (3 + i);
    Array<float> values(x), sums(256);
    Array<int> index(256, 200);
    accumulate<<<1, 256>>>(sums, values, index);
    for (int i = 0; i < 256; i++)
        printf("%a\n", sums.get(i));
}
