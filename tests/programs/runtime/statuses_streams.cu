/* Calls of streams, events, captures and graphs, for statuses.cu. */
#include "statuses.h"

static __global__ void idle() {}
static void do_nothing(void *) {}

/* Whether work has ended by then depends on timing. */
static long ignoring_progress(cudaError_t status) {
    return status == cudaErrorNotReady ? cudaSuccess : status;
}

DRAWN(begin_capture, 7) {
    return cudaStreamBeginCapture(o.streams[v == 6 ? 2 : v % 2], (cudaStreamCaptureMode)(v % 3));
}

DRAWN(end_capture, 3) {
    cudaGraph_t graph;
    size_t nodes = 0;
    cudaError_t status = cudaStreamEndCapture(o.streams[v], &graph);
    REQUIRE(status || (!cudaGraphGetNodes(graph, NULL, &nodes) && !cudaGraphDestroy(graph)));
    return value_or(status, nodes);
}

DRAWN(is_capturing, 3) {
    cudaStreamCaptureStatus state;
    return value_or(cudaStreamIsCapturing(o.streams[v], &state), state);
}

DRAWN(launch, 3) {
    return cudaLaunchKernel(idle, 1, 1, NULL, 0, o.streams[v]);
}

DRAWN(fill_async, 3) {
    return cudaMemsetAsync(o.device + 8 * v, 0, 8, o.streams[v]);
}

DRAWN(copy_async, 3) {
    return cudaMemcpyAsync(o.device + 100 + 8 * v, o.pinned, 8, TO_DEVICE, o.streams[v]);
}

DRAWN(copy_blocking, 1) {
    return cudaMemcpy(o.heap, o.device + 200, 8, TO_HOST);
}

DRAWN(host_function, 3) {
    return cudaLaunchHostFunc(o.streams[v], do_nothing, NULL);
}

DRAWN(record, 6) {
    return cudaEventRecord(o.events[v / 3], o.streams[v % 3]);
}

DRAWN(wait_event, 6) {
    return cudaStreamWaitEvent(o.streams[v % 3], o.events[v / 3]);
}

DRAWN(fork, 2) {
    cudaError_t status = cudaEventRecord(o.events[2], o.streams[v]);
    return status ? -status : cudaStreamWaitEvent(o.streams[!v], o.events[2]);
}

DRAWN(wait_for_event, 4) {
    return ignoring_progress((v % 2 ? cudaEventQuery : cudaEventSynchronize)(o.events[v / 2]));
}

DRAWN(wait_for_stream, 6) {
    return ignoring_progress((v % 2 ? cudaStreamQuery : cudaStreamSynchronize)(o.streams[v / 2]));
}

DRAWN(wait_for_device, 1) {
    return cudaDeviceSynchronize();
}

DRAWN(allocate_and_free, 1) {
    void *block;
    cudaError_t status = cudaMalloc(&block, 100);
    return status ? -status : cudaFree(block);
}

DRAWN(last_error, 1) {
    return cudaGetLastError();
}

SINGLE(elapsed, 4) {
    float milliseconds;
    for (int i = 0; i < v; i++)
        MUST(cudaEventRecord(o.events[i]));
    MUST(cudaDeviceSynchronize());
    return cudaEventElapsedTime(&milliseconds, o.events[0], o.events[v == 3 ? 2 : 1]);
}

SINGLE(null_event, 6) {
    float milliseconds;
    return v == 0   ? cudaEventRecord(NULL)
           : v == 1 ? cudaEventDestroy(NULL)
           : v == 2 ? cudaEventSynchronize(NULL)
           : v == 3 ? cudaEventQuery(NULL)
           : v == 4 ? cudaStreamWaitEvent(o.streams[0], NULL)
                    : cudaEventElapsedTime(&milliseconds, NULL, NULL);
}

SINGLE(destroy_default_stream, 3) {
    return cudaStreamDestroy(pick<cudaStream_t>(v, {NULL, cudaStreamLegacy, cudaStreamPerThread}));
}

SINGLE(event_flags, 4) {
    cudaEvent_t event;
    cudaError_t status = cudaEventCreateWithFlags(&event, pick(v, {1, 4, 6, 64}));
    return status ? status : cudaEventDestroy(event);
}

SINGLE(stream_flags, 2) {
    cudaStream_t stream;
    cudaError_t status = cudaStreamCreateWithFlags(&stream, 1 + v);
    return status ? status : cudaStreamDestroy(stream);
}

SINGLE(stream_priority, 3) {
    cudaStream_t stream;
    int priority;
    MUST(cudaStreamCreateWithPriority(&stream, 0, pick(v, {-2, -99, 7})));
    REQUIRE(!cudaStreamGetPriority(stream, &priority) && !cudaStreamDestroy(stream));
    return priority;
}

SINGLE(external_event_outside_capture, 2) {
    return v ? cudaEventRecordWithFlags(o.events[0], o.streams[0], cudaEventRecordExternal)
             : cudaStreamWaitEvent(o.streams[0], o.events[0], cudaEventWaitExternal);
}

SINGLE(null_host_function, 1) {
    return cudaLaunchHostFunc(o.streams[0], NULL, NULL);
}

struct Inside {
    Objects *objects;
    int variant;
    long status;
};

static void call_from_inside(void *data) {
    Inside &in = *(Inside *)data;
    Objects &o = *in.objects;
    void *block;
    int number;
    cudaPointerAttributes attributes;
    switch (in.variant) {
    case 0:
        in.status = cudaMalloc(&block, 100);
        break;
    case 1:
        in.status = cudaMemsetAsync(o.device, 0, 8, o.streams[1]);
        break;
    case 2:
        in.status = cudaStreamSynchronize(o.streams[1]);
        break;
    case 3:
        in.status = cudaGetDeviceCount(&number);
        break;
    case 4:
        in.status = cudaGetDevice(&number);
        break;
    case 5:
        in.status = cudaEventQuery(o.events[0]);
        break;
    case 6:
        in.status = cudaPointerGetAttributes(&attributes, o.device);
        break;
    case 7:
        in.status = cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0);
        break;
    case 8:
        in.status = cudaSetDevice(0);
        break;
    default:
        in.status = cuDeviceGetCount(&number);
    }
}

SINGLE(inside_a_host_function, 10) {
    Inside inside = {&o, v, -1};
    MUST(cudaLaunchHostFunc(o.streams[0], call_from_inside, &inside));
    MUST(cudaStreamSynchronize(o.streams[0]));
    return inside.status;
}

SINGLE(edges, 6) {
    cudaGraphNode_t a, b;
    cudaGraphExec_t ready;
    REQUIRE(!cudaGraphAddEmptyNode(&a, o.graph, NULL, 0) &&
            !cudaGraphAddEmptyNode(&b, o.graph, &a, 1));
    cudaGraphNode_t twice[] = {a, a};
    if (v == 0)
        return cudaGraphAddEmptyNode(&b, o.graph, twice, 2);
    if (v == 1)
        return cudaGraphAddEmptyNode(&b, o.graph, NULL, 1);
#if CUDART_VERSION >= 13000
    if (v == 2)
        return cudaGraphRemoveDependencies(o.graph, &b, &a, NULL, 1);
    cudaError_t status =
        cudaGraphAddDependencies(o.graph, v == 3 ? &a : &b, v == 5 ? &a : &b, NULL, 1);
#else
    if (v == 2)
        return cudaGraphRemoveDependencies(o.graph, &b, &a, 1);
    cudaError_t status = cudaGraphAddDependencies(o.graph, v == 3 ? &a : &b, v == 5 ? &a : &b, 1);
#endif
    return status ? -status : cudaGraphInstantiate(&ready, o.graph);
}

SINGLE(null_graph, 5) {
    cudaGraphExec_t ready;
    cudaGraphNodeType type;
    return v == 0   ? cudaGraphDestroy(NULL)
           : v == 1 ? cudaGraphInstantiate(&ready, NULL)
           : v == 2 ? cudaGraphLaunch(NULL, o.streams[0])
           : v == 3 ? cudaGraphExecDestroy(NULL)
                    : cudaGraphNodeGetType(NULL, &type);
}

SINGLE(copy_node, 5) {
    cudaGraphNode_t node;
    return cudaGraphAddMemcpyNode1D(&node, o.graph, NULL, 0, v == 3 ? o.heap : o.device,
                                    v == 4 ? o.heap : o.pinned,
                                    pick<size_t>(v, {SIZE, SIZE + 1, 0, 8, 8}), TO_DEVICE);
}

SINGLE(fill_node, 5) {
    cudaGraphNode_t node;
    cudaMemsetParams fill = {o.device + (v == 1), 0, 0, v == 2 ? 3U : 4U, v == 3 ? SIZE : 10,
                             v == 4 ? 0U : 1U};
    return cudaGraphAddMemsetNode(&node, o.graph, NULL, 0, &fill);
}

SINGLE(kernel_node, 3) {
    cudaGraphNode_t node;
    cudaKernelNodeParams launch = {v == 2 ? NULL : (void *)idle, 1, 1024U + (v == 1)};
    return cudaGraphAddKernelNode(&node, o.graph, NULL, 0, &launch);
}

SINGLE(node_of_another_type, 2) {
    cudaGraphNode_t node;
    cudaKernelNodeParams launch = {(void *)idle, 1, 1};
    MUST(cudaGraphAddEmptyNode(&node, o.graph, NULL, 0));
    return v ? cudaGraphKernelNodeSetParams(node, &launch)
             : cudaGraphKernelNodeGetParams(node, &launch);
}

SINGLE(graph_launched_in_a_capture, 1) {
    cudaGraphExec_t ready;
    REQUIRE(!cudaGraphInstantiate(&ready, o.graph) &&
            !cudaStreamBeginCapture(o.streams[0], cudaStreamCaptureModeRelaxed));
    cudaError_t status = cudaGraphLaunch(ready, o.streams[0]);
    MUST(cudaGraphExecDestroy(ready));
    return status;
}
