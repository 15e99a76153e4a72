/* Kernels with one wrong access, at the line that names the scenario. */
#include "../runtime.h"
#include <cuda_pipeline.h>

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}

static __device__ __forceinline__ int me() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __global__ void shift(int *to, const int *from, long by) {
    /* at: two_faults_in_one_run */
    to[me()] = from[me() + by]; /* at: read_past_the_end read_before_the_start */
}

SCENARIO(read_past_the_end) {
    Array<int> to(64), from(64);
    shift<<<2, 32>>>(to, from, bug);
}

SCENARIO(read_before_the_start) {
    Array<int> to(64), from(64);
    shift<<<2, 32>>>(to, from, -3 * bug);
}

static __global__ void scatter(int *to, long by) {
    /* at: pinned_past_the_end kernel_of_a_graph graph_outlives_its_block null_pointer */
    /* at: far_write_into_a_freed_block */
    to[me() + by] = 7; /* at: write_into_another_block a_million_threads */
}

/* An access inside a live block is carried out. */
SCENARIO(write_into_another_block) {
    Array<int> first(64), second(64);
    scatter<<<1, 1>>>(first, bug ? second - first + 5 : 5);
    REQUIRE((bug ? second : first).get(5) == 7);
}

SCENARIO(a_million_threads) {
    Array<int> block(1 << 20);
    scatter<<<1024, 1024>>>(block, bug ? 1L << 32 : 0);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(two_faults_in_one_run) {
    Array<int> to(64), from(64);
    shift<<<1, 32>>>(to, from, bug ? 1L << 33 : 0);
    scatter<<<1, 64>>>(to, bug);
    MUST(cudaDeviceSynchronize());
    REQUIRE(to.get(63) == 7);
}

static __device__ __forceinline__ void deposit(double *cell, double amount) {
    *cell += amount; /* at: inlined_frames */
}

static __global__ void spread(double *cells, int by) {
    deposit(&cells[me() + by], 1.0);
}

SCENARIO(inlined_frames) {
    Array<double> cells(32);
    spread<<<1, 32>>>(cells, bug);
}

static __global__ void tally(unsigned *bins, int last) {
    atomicAdd(&bins[min(me(), last)], 1); /* at: atomic_past_the_end */
}

SCENARIO(atomic_past_the_end) {
    Array<unsigned> bins(10);
    tally<<<1, 32>>>(bins, 9 + bug);
    REQUIRE(bins.get(9) == (bug ? 1 : 23));
}

SCENARIO(pinned_past_the_end) {
    Pinned block(128);
    scatter<<<1, 32>>>((int *)block.at, bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void widen(float4 *to, const float *from) {
    to[me()] = ((const float4 *)from)[me()]; /* at: misaligned_vector vector_across_the_end */
}

SCENARIO(misaligned_vector) {
    Array<float4> to(8);
    Array<float> from(40);
    widen<<<1, 8>>>(to, from + 4 - 2 * bug);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(vector_across_the_end) {
    Array<float4> to(8);
    Array<float> from(32 - bug);
    widen<<<1, 8>>>(to, from);
}

static __global__ void two_tiles(int *out, int by) {
    __shared__ int left[32], right[32];
    left[threadIdx.x + by] = 1; /* at: shared_array */
    right[threadIdx.x] = 2;
    __syncthreads();
    out[threadIdx.x] = left[(31 - threadIdx.x) | by] + right[31 - threadIdx.x];
}

SCENARIO(shared_array) {
    Array<int> out(32);
    two_tiles<<<1, 32>>>(out, bug);
    REQUIRE(out.get(31) == 3);
}

static __global__ void mirror(int *out) {
    extern __shared__ int row[];
    __shared__ int offset;
    if (!threadIdx.x)
        offset = 1;
    row[threadIdx.x] = threadIdx.x; /* at: dynamic_shared */
    __syncthreads();
    out[threadIdx.x] = row[30 - threadIdx.x % 31] + offset;
}

SCENARIO(dynamic_shared) {
    Array<int> out(32);
    mirror<<<1, 32, (32 - bug) * sizeof(int)>>>(out);
    REQUIRE(out.get(0) == 31);
}

static __global__ void gather_locally(int *out, int count, int pick) {
    int found[16];
#pragma unroll 1
    for (int i = 0; i < count; i++)
        found[i * (i == 16 ? 64 : 1)] = i; /* at: local_array */
    out[me()] = found[pick];
}

SCENARIO(local_array) {
    Array<int> out(32);
    gather_locally<<<1, 32>>>(out, 16 + bug, 5);
    REQUIRE(out.get(0) == 5);
}

__constant__ int weights[5] = {1, 2, 3, 4, 5};
__device__ int totals[5], beside[5];

static __global__ void weigh(int from, int to) {
    int weight = weights[from]; /* at: constant_array */
    totals[to] = weight;        /* at: device_variable */
    beside[to % 5] = 1;
}

SCENARIO(constant_array) {
    weigh<<<1, 1>>>(4 + bug, 0);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(device_variable) {
    int found[5];
    weigh<<<1, 1>>>(2, 4 + bug);
    MUST(cudaMemcpyFromSymbol(found, totals, sizeof found));
    REQUIRE(found[4] == (bug ? 0 : 3));
}

struct Field {
    int count;
    const int *from;
    int *to;
};

static __global__ void copy_field(Field field) {
    if (me() < field.count)
        field.to[me()] = field.from[me()]; /* at: member_of_a_struct host_member */
}

SCENARIO(member_of_a_struct) {
    Array<int> from(64), to(64 - bug);
    copy_field<<<1, 64>>>({64, from, to});
}

/* The padding behind `count` looks like an address on the stack. */
SCENARIO(host_member) {
    Array<int> from(64), to(64);
    static int on_host[64];
    Field field;
    uintptr_t on_stack = (uintptr_t)&field;
    memcpy(&field, &on_stack, sizeof on_stack);
    field.count |= 64;
    field.count &= ~63 & INT_MAX;
    field.from = bug ? on_host : from;
    field.to = to;
    copy_field<<<1, 64>>>(field);
    REQUIRE((cudaDeviceSynchronize() != cudaSuccess) == bug);
}

template <class Body> static __global__ void for_each(Body body) {
    body(me());
}

SCENARIO(captured_by_a_lambda) {
    Array<int> block(32);
    int *at = block, by = bug;
    for_each<<<1, 32>>>([=] __device__(int i) {
        at[i + by] = i; /* at: captured_by_a_lambda */
    });
}

static __global__ void fill_rows(int **rows, int by) {
    rows[blockIdx.x][threadIdx.x + by] = 1; /* at: loaded_pointer stale_loaded_pointer */
}

SCENARIO(loaded_pointer) {
    Array<int> first(33), second(32);
    Array<int *> rows({first, second});
    fill_rows<<<2, 32>>>(rows, bug);
}

SCENARIO(stale_loaded_pointer) {
    int *old = Array<int>(32);
    Array<int> fresh(32);
    Array<int *> rows({fresh, bug ? old : fresh});
    fill_rows<<<2, 32>>>(rows, 0);
}

static __device__ __noinline__ void put(int *where, int i) {
    where[i] = i; /* at: called_function called_indirectly */
}

static __device__ __noinline__ void put_twice(int *where, int i) {
    where[i] = 2 * i;
}

static __global__ void call_put(int *out, int by, bool indirectly, bool twice) {
    void (*volatile function)(int *, int) = twice ? put_twice : put;
    if (indirectly)
        function(out, me() + by);
    else
        put(out, me() + by);
}

SCENARIO(called_function) {
    Array<int> out(32);
    call_put<<<1, 32>>>(out, bug, false, false);
    REQUIRE(out.get(9) == 9);
}

SCENARIO(called_indirectly) {
    Array<int> out(32);
    call_put<<<1, 32>>>(out, bug, true, false);
    REQUIRE(out.get(9) == 9);
}

static __global__ void stage(int *to, const int *from, int by) {
    __shared__ int tile[32];
    __pipeline_memcpy_async(&tile[me()], &from[me() + by], sizeof(int)); /* at: asynchronous_copy */
    __pipeline_commit();
    __pipeline_wait_prior(0);
    to[me()] = tile[me()];
}

SCENARIO(asynchronous_copy) {
    Array<int> to(32), from(32, 4);
    stage<<<1, 32>>>(to, from, bug);
    REQUIRE(to.get(30) == 4);
}

static cudaGraphExec_t capture_scatter(cudaStream_t stream, int *to, long by) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    scatter<<<1, 32, 0, stream>>>(to, by);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cudaGraphDestroy(graph));
    return executable;
}

SCENARIO(kernel_of_a_graph) {
    Stream stream;
    Array<int> block(32);
    MUST(cudaGraphLaunch(capture_scatter(stream, block, bug), stream));
    MUST(cudaStreamSynchronize(stream));
}

SCENARIO(graph_outlives_its_block) {
    Stream stream;
    int *block;
    MUST(cudaMalloc(&block, 128));
    cudaGraphExec_t executable = capture_scatter(stream, block, 0);
    REQUIRE(!cudaGraphLaunch(executable, stream) && !cudaStreamSynchronize(stream));
    REQUIRE(!bug || !cudaFree(block));
    REQUIRE(!cudaGraphLaunch(executable, stream) && !cudaStreamSynchronize(stream));
    REQUIRE(bug || !cudaFree(block));
}

SCENARIO(null_pointer) {
    Array<int> block(32);
    scatter<<<1, 32>>>(bug ? nullptr : (int *)block, 0);
    cudaDeviceSynchronize();
}

/* The far write lands in a block that was freed, and that no kernel was given. */
SCENARIO(far_write_into_a_freed_block) {
    Array<int> list(64);
    int *old = Array<int>(64);
    scatter<<<1, 1>>>(list, bug ? old - list : 0);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(blocks_left_by_a_fault) {
    Heap heap;
    int *blocks[20];
    for (int *&block : blocks)
        MUST(cudaMalloc(&block, 128));
    scatter<<<1, 32>>>(bug ? (int *)heap.at : *blocks, 0);
    if (!cudaDeviceSynchronize())
        for (int *block : blocks)
            MUST(cudaFree(block));
}
