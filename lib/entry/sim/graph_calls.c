/* The calls of capture and of graphs that take a stream. */
#include "entry/sim/captures.h"
#include "entry/sim/executables.h"

PROVIDED cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return sim_capture_begin(sim_stream(stream), mode, NULL, NULL, 0);
}

PROVIDED cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                                   const cudaGraphNode_t *dependencies,
                                                   const cudaGraphEdgeData *dependencyData,
                                                   size_t numDependencies,
                                                   enum cudaStreamCaptureMode mode) {
    if (!sim_graph_has(graph, dependencies, numDependencies))
        return sim_answer(cudaErrorInvalidValue);
    return sim_capture_begin(sim_stream(stream), mode, graph, dependencies, numDependencies);
}

PROVIDED cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    return sim_answer_handle(sim_capture_end(sim_stream(stream), pGraph), CUW_HANDLE_GRAPH, pGraph);
}

#if CUDART_VERSION < 13000
#define GET_CAPTURE_INFO cudaStreamGetCaptureInfo_v3
#else
#define GET_CAPTURE_INFO cudaStreamGetCaptureInfo
#endif

PROVIDED cudaError_t GET_CAPTURE_INFO(cudaStream_t stream,
                                      enum cudaStreamCaptureStatus *captureStatus_out,
                                      unsigned long long *id_out, cudaGraph_t *graph_out,
                                      const cudaGraphNode_t **dependencies_out,
                                      const cudaGraphEdgeData **edgeData_out,
                                      size_t *numDependencies_out) {
    sim_capture_info info;
    if (!captureStatus_out)
        return sim_answer(cudaErrorInvalidValue);
    cudaError_t error = sim_capture_describe(sim_stream(stream), &info);
    *captureStatus_out = info.status;
    if (id_out)
        *id_out = info.id;
    if (graph_out)
        *graph_out = info.graph;
    if (dependencies_out)
        *dependencies_out = info.last.at;
    if (edgeData_out)
        *edgeData_out = info.edges;
    if (numDependencies_out)
        *numDependencies_out = info.last.count;
    return error;
}

PROVIDED cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                           enum cudaStreamCaptureStatus *pCaptureStatus) {
    return GET_CAPTURE_INFO(stream, pCaptureStatus, NULL, NULL, NULL, NULL, NULL);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaStreamUpdateCaptureDependencies)(
    cudaStream_t stream, cudaGraphNode_t *dependencies, const cudaGraphEdgeData *dependencyData,
    size_t numDependencies, unsigned flags) {
    return sim_capture_depend(sim_stream(stream), dependencies, numDependencies,
                              flags & cudaStreamSetCaptureDependencies);
}

PROVIDED cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                                    cudaGraphInstantiateParams *instantiateParams) {
    if (!instantiateParams)
        return sim_answer(cudaErrorInvalidValue);
    cudaError_t error = cudaGraphInstantiateWithFlags(pGraphExec, graph, instantiateParams->flags);
    instantiateParams->errNode_out = NULL;
    instantiateParams->result_out = error ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return error;
}

PROVIDED cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return sim_answer(graphExec ? cudaSuccess : cudaErrorInvalidValue);
}

PROVIDED cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    cudaError_t error = sim_capture_check_stream(sim_stream(stream));
    return error ? error : sim_executable_launch(graphExec, sim_stream(stream));
}

/* CUDA 12 has these forms too, without edge data. */
#if CUDART_VERSION < 13000
PROVIDED cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                              enum cudaStreamCaptureStatus *captureStatus_out,
                                              unsigned long long *id_out, cudaGraph_t *graph_out,
                                              const cudaGraphNode_t **dependencies_out,
                                              size_t *numDependencies_out) {
    return cudaStreamGetCaptureInfo_v3(stream, captureStatus_out, id_out, graph_out,
                                       dependencies_out, NULL, numDependencies_out);
}

PROVIDED cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream,
                                                         cudaGraphNode_t *dependencies,
                                                         size_t numDependencies, unsigned flags) {
    return cudaStreamUpdateCaptureDependencies_v2(stream, dependencies, NULL, numDependencies,
                                                  flags);
}

PROVIDED cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from,
                                       cudaGraphNode_t *to, size_t *numEdges) {
    return cudaGraphGetEdges_v2(graph, from, to, NULL, numEdges);
}

PROVIDED cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node,
                                                  cudaGraphNode_t *pDependencies,
                                                  size_t *pNumDependencies) {
    return cudaGraphNodeGetDependencies_v2(node, pDependencies, NULL, pNumDependencies);
}

PROVIDED cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node,
                                                    cudaGraphNode_t *pDependentNodes,
                                                    size_t *pNumDependentNodes) {
    return cudaGraphNodeGetDependentNodes_v2(node, pDependentNodes, NULL, pNumDependentNodes);
}

PROVIDED cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                              const cudaGraphNode_t *to, size_t numDependencies) {
    return cudaGraphAddDependencies_v2(graph, from, to, NULL, numDependencies);
}

PROVIDED cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                                 const cudaGraphNode_t *to,
                                                 size_t numDependencies) {
    return cudaGraphRemoveDependencies_v2(graph, from, to, NULL, numDependencies);
}

PROVIDED cudaError_t cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                      const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                      struct cudaGraphNodeParams *nodeParams) {
    return cudaGraphAddNode_v2(pGraphNode, graph, pDependencies, NULL, numDependencies, nodeParams);
}
#endif
