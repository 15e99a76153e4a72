/* The calls that add a node, and read or set its work in a graph or an executable graph. */
#include "entry/sim/executables.h"
#include "entry/sim/work.h"

static cudaError_t add(cudaGraphNode_t *node, cudaGraph_t graph,
                       const cudaGraphNode_t *dependencies, size_t count, sim_work work) {
    cudaError_t error = sim_graph_add(graph, dependencies, count, &work, node);
    sim_work_release(&work);
    return sim_answer(error);
}

static bool is_a(cudaGraphNode_t node, enum cudaGraphNodeType type) {
    return node && node->work.type == type;
}

/* Memory nodes cannot change, and a kernel node stays as cooperative as it was captured. */
static cudaError_t fit(cudaGraphNode_t node, sim_work *work) {
    if (work->error)
        return work->error;
    if (!is_a(node, work->type) || is_a(node, cudaGraphNodeTypeMemAlloc) ||
        is_a(node, cudaGraphNodeTypeMemFree))
        return cudaErrorInvalidValue;
    if (work->type == cudaGraphNodeTypeKernel)
        work->kernel.is_cooperative = node->work.kernel.is_cooperative;
    return cudaSuccess;
}

static cudaError_t set(cudaGraphNode_t node, sim_work work) {
    cudaError_t error = fit(node, &work);
    if (!error)
        sim_node_exchange_work(node, &work);
    sim_work_release(&work);
    return sim_answer(error);
}

static cudaError_t set_in(cudaGraphExec_t executable, cudaGraphNode_t original, sim_work work) {
    cudaGraphNode_t node = sim_executable_node(executable, original);
    cudaError_t error = fit(node, &work);
    error = error ? error : sim_executable_update_node(node, &work);
    sim_work_release(&work);
    return sim_answer(error);
}

/* For work that is kept as the program gave it. */
static cudaError_t get(cudaGraphNode_t node, enum cudaGraphNodeType type, void *into,
                       size_t bytes) {
    if (!is_a(node, type) || !into)
        return sim_answer(cudaErrorInvalidValue);
    memcpy(into, &node->work.copy, bytes);
    return sim_answer(cudaSuccess);
}

/* The program may write through these. A skipped kernel's arguments are not kept, and their number
 * is not known, so all lead to the same spare bytes. */
static void **point_at_arguments(const sim_kernel_call *launch) {
    enum { MOST_ARGUMENTS = 256 };
    static _Alignas(max_align_t) char spare[CUW_MAX_PARAMETER_BYTES];
    const cuw_kernel *kernel = sim_function_of(launch->stub)->kernel;
    size_t count = launch->parameters ? (size_t)kernel->parameter_count : MOST_ARGUMENTS;
    void **arguments = cuw_heap_alloc((count + 1) * sizeof *arguments);
    for (size_t i = 0; arguments && i < count; i++)
        arguments[i] =
            launch->parameters ? (char *)launch->parameters + kernel->parameters[i].offset : spare;
    return arguments;
}

PROVIDED cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                                  struct cudaKernelNodeParams *pNodeParams) {
    if (!is_a(node, cudaGraphNodeTypeKernel) || !pNodeParams)
        return sim_answer(cudaErrorInvalidValue);
    const sim_kernel_call *launch = &node->work.kernel;
    if (!node->arguments)
        node->arguments = point_at_arguments(launch);
    *pNodeParams = (struct cudaKernelNodeParams){(void *)launch->stub, launch->grid, launch->block,
                                                 (unsigned)launch->shared, node->arguments};
    return sim_answer(node->arguments ? cudaSuccess : cudaErrorMemoryAllocation);
}

PROVIDED cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                            const cudaGraphNode_t *pDependencies,
                                            size_t numDependencies,
                                            const struct cudaKernelNodeParams *pNodeParams) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_kernel(pNodeParams));
}

PROVIDED cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                                  const struct cudaKernelNodeParams *pNodeParams) {
    return set(node, sim_work_kernel(pNodeParams));
}

PROVIDED cudaError_t
cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                 const struct cudaKernelNodeParams *pNodeParams) {
    return set_in(hGraphExec, node, sim_work_kernel(pNodeParams));
}

PROVIDED cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                            const cudaGraphNode_t *pDependencies,
                                            size_t numDependencies,
                                            const struct cudaMemcpy3DParms *pCopyParams) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_copy(pCopyParams));
}

PROVIDED cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                                  const struct cudaMemcpy3DParms *pNodeParams) {
    return set(node, sim_work_copy(pNodeParams));
}

PROVIDED cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec,
                                                      cudaGraphNode_t node,
                                                      const struct cudaMemcpy3DParms *pNodeParams) {
    return set_in(hGraphExec, node, sim_work_copy(pNodeParams));
}

PROVIDED cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node,
                                                  struct cudaMemcpy3DParms *pNodeParams) {
    return get(node, cudaGraphNodeTypeMemcpy, pNodeParams, sizeof *pNodeParams);
}

PROVIDED cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                              const cudaGraphNode_t *pDependencies,
                                              size_t numDependencies, void *dst, const void *src,
                                              size_t count, enum cudaMemcpyKind kind) {
    return add(pGraphNode, graph, pDependencies, numDependencies,
               sim_work_linear_copy(dst, src, count, kind));
}

PROVIDED cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *dst,
                                                    const void *src, size_t count,
                                                    enum cudaMemcpyKind kind) {
    return set(node, sim_work_linear_copy(dst, src, count, kind));
}

PROVIDED cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec,
                                                        cudaGraphNode_t node, void *dst,
                                                        const void *src, size_t count,
                                                        enum cudaMemcpyKind kind) {
    return set_in(hGraphExec, node, sim_work_linear_copy(dst, src, count, kind));
}

PROVIDED cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                                    const cudaGraphNode_t *pDependencies,
                                                    size_t numDependencies, const void *symbol,
                                                    const void *src, size_t count, size_t offset,
                                                    enum cudaMemcpyKind kind) {
    return add(pGraphNode, graph, pDependencies, numDependencies,
               sim_work_to_symbol(symbol, src, count, offset, kind));
}

PROVIDED cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                          const void *src, size_t count,
                                                          size_t offset, enum cudaMemcpyKind kind) {
    return set(node, sim_work_to_symbol(symbol, src, count, offset, kind));
}

PROVIDED cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t hGraphExec,
                                                              cudaGraphNode_t node,
                                                              const void *symbol, const void *src,
                                                              size_t count, size_t offset,
                                                              enum cudaMemcpyKind kind) {
    return set_in(hGraphExec, node, sim_work_to_symbol(symbol, src, count, offset, kind));
}

PROVIDED cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *pGraphNode,
                                                      cudaGraph_t graph,
                                                      const cudaGraphNode_t *pDependencies,
                                                      size_t numDependencies, void *dst,
                                                      const void *symbol, size_t count,
                                                      size_t offset, enum cudaMemcpyKind kind) {
    return add(pGraphNode, graph, pDependencies, numDependencies,
               sim_work_from_symbol(dst, symbol, count, offset, kind));
}

PROVIDED cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *dst,
                                                            const void *symbol, size_t count,
                                                            size_t offset,
                                                            enum cudaMemcpyKind kind) {
    return set(node, sim_work_from_symbol(dst, symbol, count, offset, kind));
}

PROVIDED cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t hGraphExec,
                                                                cudaGraphNode_t node, void *dst,
                                                                const void *symbol, size_t count,
                                                                size_t offset,
                                                                enum cudaMemcpyKind kind) {
    return set_in(hGraphExec, node, sim_work_from_symbol(dst, symbol, count, offset, kind));
}

PROVIDED cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                            const cudaGraphNode_t *pDependencies,
                                            size_t numDependencies,
                                            const struct cudaMemsetParams *pMemsetParams) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_fill(pMemsetParams));
}

PROVIDED cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node,
                                                  const struct cudaMemsetParams *pNodeParams) {
    return set(node, sim_work_fill(pNodeParams));
}

PROVIDED cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec,
                                                      cudaGraphNode_t node,
                                                      const struct cudaMemsetParams *pNodeParams) {
    return set_in(hGraphExec, node, sim_work_fill(pNodeParams));
}

PROVIDED cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node,
                                                  struct cudaMemsetParams *pNodeParams) {
    return get(node, cudaGraphNodeTypeMemset, pNodeParams, sizeof *pNodeParams);
}

PROVIDED cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                          const cudaGraphNode_t *pDependencies,
                                          size_t numDependencies,
                                          const struct cudaHostNodeParams *pNodeParams) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_host(pNodeParams));
}

PROVIDED cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node,
                                                const struct cudaHostNodeParams *pNodeParams) {
    return set(node, sim_work_host(pNodeParams));
}

PROVIDED cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec,
                                                    cudaGraphNode_t node,
                                                    const struct cudaHostNodeParams *pNodeParams) {
    return set_in(hGraphExec, node, sim_work_host(pNodeParams));
}

PROVIDED cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node,
                                                struct cudaHostNodeParams *pNodeParams) {
    return get(node, cudaGraphNodeTypeHost, pNodeParams, sizeof *pNodeParams);
}

PROVIDED cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                                const cudaGraphNode_t *pDependencies,
                                                size_t numDependencies, cudaGraph_t childGraph) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_child(childGraph));
}

PROVIDED cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec,
                                                          cudaGraphNode_t node,
                                                          cudaGraph_t childGraph) {
    return set_in(hGraphExec, node, sim_work_child(childGraph));
}

PROVIDED cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *pGraph) {
    return get(node, cudaGraphNodeTypeGraph, pGraph, sizeof(cudaGraph_t));
}

PROVIDED cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                                 const cudaGraphNode_t *pDependencies,
                                                 size_t numDependencies, cudaEvent_t event) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_record(event));
}

PROVIDED cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
    return set(node, sim_work_record(event));
}

PROVIDED cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t hGraphExec,
                                                          cudaGraphNode_t hNode,
                                                          cudaEvent_t event) {
    return set_in(hGraphExec, hNode, sim_work_record(event));
}

PROVIDED cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node,
                                                      cudaEvent_t *event_out) {
    return get(node, cudaGraphNodeTypeEventRecord, event_out, sizeof(cudaEvent_t));
}

PROVIDED cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                               const cudaGraphNode_t *pDependencies,
                                               size_t numDependencies, cudaEvent_t event) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_wait(event));
}

PROVIDED cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
    return set(node, sim_work_wait(event));
}

PROVIDED cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t hGraphExec,
                                                        cudaGraphNode_t hNode, cudaEvent_t event) {
    return set_in(hGraphExec, hNode, sim_work_wait(event));
}

PROVIDED cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event_out) {
    return get(node, cudaGraphNodeTypeWaitEvent, event_out, sizeof(cudaEvent_t));
}

PROVIDED cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                           const cudaGraphNode_t *pDependencies,
                                           size_t numDependencies) {
    return add(pGraphNode, graph, pDependencies, numDependencies,
               (sim_work){cudaGraphNodeTypeEmpty});
}

PROVIDED cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                              const cudaGraphNode_t *pDependencies,
                                              size_t numDependencies,
                                              struct cudaMemAllocNodeParams *nodeParams) {
    if (!nodeParams)
        return sim_answer(cudaErrorInvalidValue);
    return add(pGraphNode, graph, pDependencies, numDependencies,
               sim_work_allocation(&nodeParams->dptr, nodeParams->bytesize,
                                   nodeParams->poolProps.location.id));
}

PROVIDED cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                                    struct cudaMemAllocNodeParams *params_out) {
    if (!is_a(node, cudaGraphNodeTypeMemAlloc) || !params_out)
        return sim_answer(cudaErrorInvalidValue);
    *params_out = sim_graph_block_describe(node->work.block);
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                             const cudaGraphNode_t *pDependencies,
                                             size_t numDependencies, void *dptr) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_free(dptr));
}

PROVIDED cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *dptr_out) {
    if (!is_a(node, cudaGraphNodeTypeMemFree) || !dptr_out)
        return sim_answer(cudaErrorInvalidValue);
    *(void **)dptr_out = sim_graph_block_describe(node->work.block).dptr;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaGraphAddNode)(cudaGraphNode_t *pGraphNode,
                                                      cudaGraph_t graph,
                                                      const cudaGraphNode_t *pDependencies,
                                                      const cudaGraphEdgeData *dependencyData,
                                                      size_t numDependencies,
                                                      struct cudaGraphNodeParams *nodeParams) {
    return add(pGraphNode, graph, pDependencies, numDependencies, sim_work_of_any_type(nodeParams));
}

PROVIDED cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node,
                                            struct cudaGraphNodeParams *nodeParams) {
    return set(node, sim_work_of_any_type(nodeParams));
}

PROVIDED cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                                struct cudaGraphNodeParams *nodeParams) {
    return set_in(graphExec, node, sim_work_of_any_type(nodeParams));
}
