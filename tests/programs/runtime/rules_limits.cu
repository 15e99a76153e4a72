/* Scenarios that break a rule of one device: its handles, its limits, and the order of a graph. */
#include "../runtime.h"
#include <atomic>

SCENARIO(uses_a_destroyed_stream) {
    Device block;
    cudaStream_t stream;
    MUST(cudaStreamCreate(&stream));
    if (bug)
        MUST(cudaStreamDestroy(stream));
    Stream successor; /* It must not get the old handle. */
    REQUIRE((cudaMemsetAsync(block, 0, SIZE, stream) != cudaSuccess) == bug);
    if (!bug)
        MUST(cudaStreamDestroy(stream));
}

SCENARIO(waits_for_a_null_event) {
    cudaEvent_t event;
    MUST(cudaEventCreate(&event));
    REQUIRE((cudaEventSynchronize(bug ? nullptr : event) != cudaSuccess) == bug);
    MUST(cudaEventDestroy(event));
}

SCENARIO(instantiates_a_destroyed_graph) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaGraphCreate(&graph, 0));
    if (bug)
        MUST(cudaGraphDestroy(graph));
    REQUIRE((cudaGraphInstantiate(&executable, graph) != cudaSuccess) == bug);
    REQUIRE(bug || (!cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph)));
}

/* All its values are live at once, so it needs more than 64 registers. */
static __global__ void hold_many_values(volatile float *values) {
    enum { COUNT = 100 };
    float held[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        held[i] = values[threadIdx.x * COUNT + i];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[threadIdx.x * COUNT + i] = held[COUNT - 1 - i];
}

SCENARIO(needs_too_many_registers) {
    Array<float> values(size_t(1024 * 100));
    hold_many_values<<<1, bug ? 1024 : 256>>>(values);
    REQUIRE(cudaGetLastError() == (bug ? cudaErrorLaunchOutOfResources : cudaSuccess));
    MUST(cudaDeviceSynchronize());
}

static __global__ void use_dynamic_memory() {
    extern __shared__ volatile char dynamic[];
    dynamic[threadIdx.x] = 1;
}

SCENARIO(lacks_the_shared_memory_opt_in) {
    enum { BYTES = 64 << 10 };
    if (!bug)
        MUST(cudaFuncSetAttribute(use_dynamic_memory, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  BYTES));
    use_dynamic_memory<<<1, 32, BYTES>>>();
    MUST(cudaDeviceSynchronize());
}

static __global__ void __cluster_dims__(2) in_pairs() {}

SCENARIO(has_half_a_cluster) {
    in_pairs<<<bug ? 3 : 4, 32>>>();
    MUST(cudaDeviceSynchronize());
}

static __device__ __noinline__ int descend(int depth) {
    volatile int frame[64];
    frame[depth % 64] = depth;
    return depth ? descend(depth - 1) + frame[depth % 64] : 0;
}

static __global__ void recurse(int *sum, int depth) {
    *sum = descend(depth);
}

SCENARIO(outgrows_the_stack) {
    Array<int> sum = {0};
    if (!bug)
        MUST(cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10));
    recurse<<<1, 1>>>(sum, 20);
    REQUIRE((cudaDeviceSynchronize() != cudaSuccess) == bug && (bug || sum.get(0) == 210));
}

static void free_block(void *block) {
    if (block)
        REQUIRE(cudaFree(block) == cudaErrorNotPermitted);
}

SCENARIO(calls_cuda_in_a_host_function) {
    Device block;
    Stream stream;
    MUST(cudaLaunchHostFunc(stream, free_block, bug ? block.at : nullptr));
    MUST(cudaStreamSynchronize(stream));
}

SCENARIO(graph_lacks_an_edge) {
    Device from, to;
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t fill, copy;
    cudaMemsetParams filling = {from, 0, 1, 1, SIZE, 1};
    MUST(cudaGraphCreate(&graph, 0));
    MUST(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &filling));
    MUST(cudaGraphAddMemcpyNode1D(&copy, graph, &fill, !bug, to, from, SIZE, ON_DEVICE));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaStreamSynchronize(stream));
    REQUIRE(!cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph));
}

/* The graph is never launched. */
SCENARIO(graph_copies_too_much) {
    Device from, to(2 * SIZE);
    cudaGraph_t graph;
    cudaGraphNode_t copy;
    MUST(cudaGraphCreate(&graph, 0));
    cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, to, from, SIZE + bug, ON_DEVICE);
    MUST(cudaGraphDestroy(graph));
}

/* Captures what the function enqueues, and launches it as a graph. */
template <class Function> static void launch_captured(cudaStream_t stream, Function enqueue) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    REQUIRE(!cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph));
}

SCENARIO(node_keeps_its_shared_memory_limit) {
    Stream stream;
    launch_captured(stream, [&] {
        for (int bytes : {64 << 10, 1 << 10}) {
            MUST(cudaFuncSetAttribute(use_dynamic_memory,
                                      cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
            use_dynamic_memory<<<1, 32, bytes, stream>>>();
        }
    });
    MUST(cudaStreamSynchronize(stream));
}

static std::atomic<bool> is_launched;

static void produce_after_launch(void *value) {
    while (!is_launched)
        continue;
    *(int *)value = 42;
}

SCENARIO(nodes_copy_pageable_memory_in_their_turn) {
    static int produced, copied;
    Array<int> value = {0};
    Stream stream;
    launch_captured(stream, [&] {
        MUST(cudaLaunchHostFunc(stream, produce_after_launch, &produced));
        MUST(cudaMemcpyAsync(value, &produced, sizeof produced, TO_DEVICE, stream));
        MUST(cudaMemcpyAsync(&copied, value, sizeof copied, TO_HOST, stream));
    });
    is_launched = true;
    MUST(cudaStreamSynchronize(stream));
    REQUIRE(copied == 42);
}
