/* Stream capture and graphs. No result depends on a kernel. */
#include "../runtime.h"
#include <thread>

struct Graph {
    cudaGraph_t handle = NULL;
    Graph() { MUST(cudaGraphCreate(&handle, 0)); }
    template <class Work> Graph(cudaStream_t stream, Work work) {
        MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        MUST(cudaStreamEndCapture(stream, &handle));
    }
    Graph(const Graph &) = delete;
    ~Graph() { MUST(cudaGraphDestroy(handle)); }
    operator cudaGraph_t() const { return handle; }
    std::vector<cudaGraphNode_t> nodes() const {
        size_t count;
        MUST(cudaGraphGetNodes(handle, NULL, &count));
        std::vector<cudaGraphNode_t> found(count);
        MUST(cudaGraphGetNodes(handle, found.data(), &count));
        return found;
    }
};

struct Executable {
    cudaGraphExec_t handle;
    explicit Executable(cudaGraph_t graph, unsigned flags = 0) {
        MUST(cudaGraphInstantiateWithFlags(&handle, graph, flags));
    }
    ~Executable() { MUST(cudaGraphExecDestroy(handle)); }
    operator cudaGraphExec_t() const { return handle; }
    void run(cudaStream_t stream = 0) const {
        MUST(cudaGraphLaunch(handle, stream));
        MUST(cudaStreamSynchronize(stream));
    }
};

struct Event {
    cudaEvent_t handle;
    Event() { MUST(cudaEventCreate(&handle)); }
    ~Event() { cudaEventDestroy(handle); }
    operator cudaEvent_t() const { return handle; }
};

static void follow(cudaStream_t later, cudaStream_t earlier) {
    Event event;
    MUST(cudaEventRecord(event, earlier));
    MUST(cudaStreamWaitEvent(later, event));
}

static cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 13000
    return cudaGraphAddDependencies(graph, &from, &to, NULL, 1);
#else
    return cudaGraphAddDependencies(graph, &from, &to, 1);
#endif
}

static cudaGraphNode_t add_fill(cudaGraph_t graph, cudaMemsetParams fill) {
    cudaGraphNode_t node;
    MUST(cudaGraphAddMemsetNode(&node, graph, NULL, 0, &fill));
    return node;
}

static void increment(void *counter) {
    ++*(char *)counter;
}

SCENARIO(capture_forks_and_joins) {
    Device left, right;
    Pinned host(2 * SIZE);
    Stream origin, branch;
    Graph graph(origin, [&] {
        follow(branch, origin);
        MUST(cudaMemsetAsync(left, 1, SIZE, origin));
        MUST(cudaMemset2DAsync(right, 100, 2, 50, SIZE / 100, branch));
        poke<<<1, 1, 0, branch>>>(right, 0);
        follow(origin, branch);
        MUST(cudaMemcpyAsync(host, left, SIZE, TO_HOST, origin));
        MUST(cudaMemcpy2DAsync(host + SIZE, 60, right, 100, 60, SIZE / 100, TO_HOST, origin));
        MUST(cudaLaunchHostFunc(origin, increment, host));
    });
    size_t roots;
    MUST(cudaGraphGetRootNodes(graph, NULL, &roots));
    REQUIRE(graph.nodes().size() == 6 && roots == 2 && !host[0]);
    Executable executable(graph);
    for (int round = 0; round < 3; round++) /* launches follow each other in any stream */
        MUST(cudaGraphLaunch(executable, round % 2 ? origin : branch));
    MUST(cudaStreamSynchronize(branch));
    REQUIRE(host[0] == 2 && host[SIZE - 1] == 1 && host[SIZE + 109] == 2 && !host[SIZE + 110]);
}

template <class Call> static void ruins_capture(cudaError_t error, unsigned flags, Call call) {
    Stream stream(flags);
    Device block;
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(call(stream) == error && cudaGetLastError() == error);
    REQUIRE(!cudaStreamIsCapturing(stream, &status) &&
            status == cudaStreamCaptureStatusInvalidated);
    REQUIRE(cudaMemsetAsync(block, 0, 1, stream) == cudaErrorStreamCaptureInvalidated);
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated && !graph);
    REQUIRE(!cudaStreamIsCapturing(stream, &status) && status == cudaStreamCaptureStatusNone);
}

SCENARIO(capture_refuses_what_cuda_does) {
    const cudaError_t refused = cudaErrorStreamCaptureUnsupported;
    Device block;
    Event event;
    void *never;
    ruins_capture(refused, 1, [](cudaStream_t stream) { return cudaStreamSynchronize(stream); });
    ruins_capture(refused, 1, [](cudaStream_t) { return cudaDeviceSynchronize(); });
    ruins_capture(refused, 1, [&](cudaStream_t) { return cudaMalloc(&never, 1); });
    ruins_capture(cudaErrorStreamCaptureImplicit, 0,
                  [&](cudaStream_t) { return cudaMemsetAsync(block, 0, 1, cudaStreamLegacy); });
    ruins_capture(cudaErrorCapturedEvent, 1, [&](cudaStream_t stream) {
        MUST(cudaEventRecord(event, stream));
        return cudaEventQuery(event);
    });

    Stream origin, branch;
    cudaGraph_t graph;
    REQUIRE(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal) == refused);
    REQUIRE(cudaStreamEndCapture(origin, &graph) == cudaErrorIllegalState);
    MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    follow(branch, origin);
    MUST(cudaMemsetAsync(block, 0, 1, branch));
    REQUIRE(cudaStreamEndCapture(origin, &graph) == cudaErrorStreamCaptureUnjoined);
}

SCENARIO(capture_modes_admit_other_calls) {
    Stream stream;
    cudaGraph_t graph;
    auto allocate = [] {
        void *block;
        REQUIRE(!cudaMalloc(&block, SIZE) && !cudaFree(block));
    };
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    std::thread(allocate).join();
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    REQUIRE(!cudaThreadExchangeStreamCaptureMode(&mode) && mode == cudaStreamCaptureModeGlobal);
    allocate();
    REQUIRE(!cudaStreamEndCapture(stream, &graph) && !cudaGraphDestroy(graph));
}

static __device__ int variable[4];

/* The nodes are added last to first. */
SCENARIO(graph_runs_in_the_order_of_its_edges) {
    Array<int> words(4);
    Pinned host;
    Graph graph, child;
    cudaGraphNode_t download, upload, nested, twin;
    MUST(cudaGraphAddMemcpyNodeFromSymbol(&download, graph, NULL, 0, host, variable, 16, 0,
                                          TO_HOST));
    MUST(
        cudaGraphAddMemcpyNodeToSymbol(&upload, graph, NULL, 0, variable, words, 16, 0, ON_DEVICE));
    add_fill(child, {words + 1, 8, 0xabcd, 2, 1, 2});
    MUST(cudaGraphAddChildGraphNode(&nested, graph, NULL, 0, child));
    cudaGraphNode_t fill = add_fill(graph, {words, 0, 0x01020304, 4, 4, 1});
    REQUIRE(!add_edge(graph, fill, nested) && !add_edge(graph, nested, upload) &&
            !add_edge(graph, upload, download));
    REQUIRE(add_edge(graph, upload, download) == cudaErrorInvalidValue);

    cudaGraph_t clone;
    REQUIRE(!cudaGraphClone(&clone, graph) && !cudaGraphNodeFindInClone(&twin, fill, clone));
    REQUIRE(twin != fill && !cudaGraphDestroyNode(fill) && graph.nodes().size() == 3);
    Executable executable(clone);
    MUST(cudaGraphDestroy(clone));
    executable.run();
    const int *got = (int *)host.at;
    REQUIRE(got[0] == 0x01020304 && got[1] == 0x0102abcd && got[2] == got[0] && got[3] == got[1]);

    cudaGraphExec_t never;
    MUST(add_edge(graph, download, nested));
    REQUIRE(cudaGraphInstantiateWithFlags(&never, graph, 0) == cudaErrorInvalidValue);
}

SCENARIO(executable_graph_is_updated) {
    Array<int> word(1);
    Graph graph, other;
    cudaGraphNode_t node = add_fill(graph, {word, 0, 1, 4, 1, 1}), extra;
    Executable executable(graph);
    auto result = [&] { return executable.run(), word.get(0); };
    cudaMemsetParams fill;
    MUST(cudaGraphMemsetNodeGetParams(node, &fill));
    fill.value = 2;
    REQUIRE(!cudaGraphMemsetNodeSetParams(node, &fill) && result() == 1);
    fill.value = 3;
    REQUIRE(!cudaGraphExecMemsetNodeSetParams(executable, node, &fill) && result() == 3);

    cudaGraphExecUpdateResultInfo update;
    add_fill(other, {word, 0, 4, 4, 1, 1});
    MUST(cudaGraphExecUpdate(executable, other, &update));
    REQUIRE(!cudaGraphNodeSetEnabled(executable, node, 0) && result() == 3);
    REQUIRE(!cudaGraphNodeSetEnabled(executable, node, 1) && result() == 4);
    MUST(cudaGraphAddEmptyNode(&extra, other, NULL, 0));
    REQUIRE(cudaGraphExecUpdate(executable, other, &update) == cudaErrorGraphExecUpdateFailure &&
            update.result == cudaGraphExecUpdateErrorTopologyChanged && result() == 4);
}

SCENARIO(copy_node_sees_what_a_host_node_wrote) {
    Device device;
    Pinned counter;
    Stream stream;
    Graph graph(stream, [&] {
        MUST(cudaLaunchHostFunc(
            stream,
            [](void *at) {
                std::this_thread::sleep_for(std::chrono::milliseconds(50));
                increment(at);
            },
            counter));
        MUST(cudaMemcpyAsync(device, counter, 1, TO_DEVICE, stream));
    });
    Executable(graph).run(stream);
    char got;
    REQUIRE(!cudaMemcpy(&got, device, 1, TO_HOST) && got == 1);
}

SCENARIO(event_nodes_order_other_streams) {
    Device block;
    Stream stream, other;
    Event filled;
    Graph graph(stream, [&] {
        MUST(cudaMemsetAsync(block, 1, SIZE, stream));
        MUST(cudaEventRecordWithFlags(filled, stream, cudaEventRecordExternal));
    });
    Executable executable(graph);
    MUST(cudaGraphLaunch(executable, stream));
    REQUIRE(bug || !cudaStreamWaitEvent(other, filled));
    MUST(cudaMemsetAsync(block, 2, SIZE, other));
}

SCENARIO(graph_has_its_own_block) {
    Pinned host;
    Stream stream;
    char *block;
    Graph graph(stream, [&] {
        MUST(cudaMallocAsync(&block, SIZE, stream));
        MUST(cudaMemsetAsync(block, 5, SIZE, stream));
        if (cudaMemcpyAsync(host, block + bug, SIZE, TO_HOST, stream))
            exit(0); /* a GPU refuses the node */
        MUST(cudaFreeAsync(block, stream));
    });
    cudaGraph_t clone;
    REQUIRE(cudaGraphClone(&clone, graph));
    Executable executable(graph);
    for (int round = 0; round < 3; round++)
        REQUIRE(!cudaGraphLaunch(executable, stream) || bug);
    uint64_t most;
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &most));
    REQUIRE(bug || (host[SIZE - 1] == 5 && most >= SIZE));
}

SCENARIO(graph_block_is_freed_elsewhere) {
    Stream stream;
    char *block;
    Graph allocating(stream, [&] { MUST(cudaMallocAsync(&block, SIZE, stream)); });
    Graph freeing(stream, [&] { MUST(cudaFreeAsync(block, stream)); });
    Executable allocate(allocating), release(freeing);
    allocate.run(stream);
    REQUIRE(cudaGraphLaunch(allocate, stream) == cudaErrorInvalidValue);
    release.run(stream);
    allocate.run(stream);
    MUST(cudaFree(block));
    REQUIRE(!bug || cudaFree(block));

    Graph again(stream, [&] { MUST(cudaMallocAsync(&block, SIZE, stream)); });
    Executable automatic(again, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    automatic.run(stream);
    automatic.run(stream);
    MUST(cudaFreeAsync(block, stream));
}

SCENARIO(graph_copies_from_a_freed_block) {
    Pinned host;
    Graph graph;
    cudaGraphNode_t node;
    Device *block = new Device;
    MUST(cudaGraphAddMemcpyNode1D(&node, graph, NULL, 0, host, *block, SIZE, TO_HOST));
    Executable executable(graph);
    if (!bug)
        executable.run();
    delete block;
    REQUIRE(!bug || cudaGraphLaunch(executable, 0));
}

SCENARIO(graph_with_a_condition) {
    Graph graph;
    cudaGraphConditionalHandle handle;
    if (bug)
        cudaGraphConditionalHandleCreate(&handle, graph);
}

/* Destroying the parent, or the node, would free the graph that the capture adds to. */
SCENARIO(captured_child_graph_keeps_its_parent) {
    Graph parent, empty;
    Stream stream;
    cudaGraphNode_t node;
    cudaGraph_t child, captured;
    MUST(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, empty));
    MUST(cudaGraphChildGraphNodeGetGraph(node, &child));
    MUST(cudaStreamBeginCaptureToGraph(stream, child, NULL, NULL, 0, cudaStreamCaptureModeGlobal));
    cudaGraphNodeParams other = {cudaGraphNodeTypeGraph};
    other.graph.graph = empty;
    REQUIRE(cudaGraphDestroy(parent) && cudaGraphDestroyNode(node) &&
            cudaGraphNodeSetParams(node, &other));
    MUST(cudaStreamEndCapture(stream, &captured));
    REQUIRE(captured == child);
}

SCENARIO(stream_attributes_read_back) {
    Stream stream, other;
    cudaStreamAttrValue value = {};
    value.syncPolicy = cudaSyncPolicyYield;
    MUST(cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
    value.priority = -1;
    MUST(cudaStreamSetAttribute(stream, cudaStreamAttributePriority, &value));
    MUST(cudaStreamCopyAttributes(other, stream));
    int priority;
    REQUIRE(!cudaStreamGetPriority(other, &priority) && priority == -1);
    value = {};
    MUST(cudaStreamGetAttribute(other, cudaStreamAttributeSynchronizationPolicy, &value));
    REQUIRE(value.syncPolicy == cudaSyncPolicyYield && !cudaCtxResetPersistingL2Cache());
}
