#include "entry/sim/executables.h"
#include "report/summary.h"

/* NOLINTBEGIN(misc-no-recursion): graphs nest */

struct CUgraphExec_st {
    cudaGraph_t graph;
    unsigned long long flags;
    cudaEvent_t ended; /* its launches follow each other, whatever their streams */
};

static void destroy(cudaGraphExec_t executable) {
    if (executable->graph)
        sim_graph_destroy(executable->graph);
    if (executable->ended)
        cudaEventDestroy(executable->ended);
    cuw_heap_free(executable);
}

static cudaError_t prepare(cudaGraphExec_t executable, cudaGraph_t graph) {
    cudaError_t error = sim_graph_copy(&executable->graph, graph);
    if (!error && !sim_graph_sort(executable->graph))
        return cudaErrorInvalidValue;
    return error ? error : cuw_sim_create_event(&executable->ended, cudaEventDisableTiming);
}

PROVIDED cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                                   unsigned long long flags) {
    if (!pGraphExec || !graph)
        return sim_answer(cudaErrorInvalidValue);
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return sim_unsupported("graphs that are launched from the device");
    cudaGraphExec_t made = cuw_heap_alloc(sizeof *made);
    if (!made)
        return sim_answer(cudaErrorMemoryAllocation);
    made->flags = flags & ~(unsigned long long)cudaGraphInstantiateFlagUpload;
    cudaError_t error = prepare(made, graph);
    if (error)
        destroy(made);
    else
        *pGraphExec = made;
    return sim_answer_handle(error, CUW_HANDLE_EXECUTABLE, pGraphExec);
}

PROVIDED cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    return cudaGraphInstantiateWithFlags(pGraphExec, graph, flags);
}

PROVIDED cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    if (!graphExec)
        return sim_answer(cudaErrorInvalidValue);
    cuw_handles_destroyed(CUW_HANDLE_EXECUTABLE, (uintptr_t)graphExec);
    destroy(graphExec);
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graphExec, unsigned long long *flags) {
    if (!graphExec || !flags)
        return sim_answer(cudaErrorInvalidValue);
    *flags = graphExec->flags;
    return sim_answer(cudaSuccess);
}

cudaGraphNode_t sim_executable_node(cudaGraphExec_t executable, cudaGraphNode_t node) {
    if (!executable || !node)
        return NULL;
    cudaGraphNode_t parent = sim_executable_node(executable, node->graph->parent);
    return sim_graph_find(parent ? parent->work.child : executable->graph, node);
}

/* Null unless the node is of a type that can be disabled. */
static cudaGraphNode_t switchable_node(cudaGraphExec_t executable, cudaGraphNode_t node) {
    node = sim_executable_node(executable, node);
    return node && node->work.type <= cudaGraphNodeTypeMemset ? node : NULL;
}

PROVIDED cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                             unsigned isEnabled) {
    cudaGraphNode_t node = switchable_node(hGraphExec, hNode);
    if (!node)
        return sim_answer(cudaErrorInvalidValue);
    node->is_disabled = !isEnabled;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                             unsigned *isEnabled) {
    cudaGraphNode_t node = switchable_node(hGraphExec, hNode);
    if (!node || !isEnabled)
        return sim_answer(cudaErrorInvalidValue);
    *isEnabled = !node->is_disabled;
    return sim_answer(cudaSuccess);
}

/* An update pairs the nodes of two sorted graphs by their ranks. */
typedef cudaGraphExecUpdateResultInfo difference;

static difference compare_graphs(cudaGraph_t old, cudaGraph_t new);

static enum cudaGraphExecUpdateResult compare_work(const sim_work *old, const sim_work *new) {
    if (old->type != new->type)
        return cudaGraphExecUpdateErrorNodeTypeChanged;
    if (old->type == cudaGraphNodeTypeKernel &&
        old->kernel.is_cooperative != new->kernel.is_cooperative)
        return cudaGraphExecUpdateErrorAttributesChanged;
    return old->type == cudaGraphNodeTypeGraph ? compare_graphs(old->child, new->child).result
                                               : cudaGraphExecUpdateSuccess;
}

static difference compare_nodes(cudaGraphNode_t old, cudaGraphNode_t new) {
    if (old->dependencies.count != new->dependencies.count)
        return (difference){cudaGraphExecUpdateErrorTopologyChanged, new};
    for (size_t i = 0; i < old->dependencies.count; i++)
        if (old->dependencies.at[i]->rank != new->dependencies.at[i]->rank)
            return (difference){cudaGraphExecUpdateErrorTopologyChanged, new,
                                new->dependencies.at[i]};
    enum cudaGraphExecUpdateResult result = compare_work(&old->work, &new->work);
    return (difference){result, result ? new : NULL};
}

static difference compare_graphs(cudaGraph_t old, cudaGraph_t new) {
    if (HASH_COUNT(old->nodes) != HASH_COUNT(new->nodes))
        return (difference){cudaGraphExecUpdateErrorTopologyChanged};
    difference found = {cudaGraphExecUpdateSuccess};
    for (cudaGraphNode_t a = old->first_to_run, b = new->first_to_run; a && !found.result;
         a = a->next_to_run, b = b->next_to_run)
        found = compare_nodes(a, b);
    return found;
}

static void take_graph(cudaGraph_t old, cudaGraph_t new);

/* The nodes of a child stay, since the program knows them by their identities. */
static void take_work(cudaGraphNode_t node, sim_work *work) {
    if (work->type == cudaGraphNodeTypeGraph)
        take_graph(node->work.child, work->child);
    else
        sim_node_exchange_work(node, work);
}

static void take_graph(cudaGraph_t old, cudaGraph_t new) {
    for (cudaGraphNode_t a = old->first_to_run, b = new->first_to_run; a;
         a = a->next_to_run, b = b->next_to_run)
        take_work(a, &b->work);
}

cudaError_t sim_executable_update_node(cudaGraphNode_t node, sim_work *work) {
    if ((work->type == cudaGraphNodeTypeGraph && !sim_graph_sort(work->child)) ||
        compare_work(&node->work, work))
        return cudaErrorInvalidValue;
    take_work(node, work);
    return cudaSuccess;
}

PROVIDED cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                         cudaGraphExecUpdateResultInfo *resultInfo) {
    if (resultInfo)
        *resultInfo = (difference){cudaGraphExecUpdateError};
    if (!hGraphExec || !hGraph || !resultInfo || !sim_graph_sort(hGraph))
        return sim_answer(cudaErrorInvalidValue);
    difference found = compare_graphs(hGraphExec->graph, hGraph);
    if (found.result) {
        *resultInfo = found;
        return sim_answer(cudaErrorGraphExecUpdateFailure);
    }
    cudaGraph_t copy;
    cudaError_t error = sim_graph_copy(&copy, hGraph);
    if (error)
        return sim_answer(error);
    sim_graph_sort(copy);
    take_graph(hGraphExec->graph, copy);
    sim_graph_destroy(copy);
    *resultInfo = found;
    return sim_answer(cudaSuccess);
}

static cudaError_t run_graph(cudaGraph_t graph, cuw_stream stream);

static cudaError_t run_work(const sim_work *work, cuw_stream stream) {
    switch (work->type) {
    case cudaGraphNodeTypeKernel:
        return sim_kernel_launch(&work->kernel, stream);
    case cudaGraphNodeTypeMemcpy:
        return cudaMemcpy3DAsync(&work->copy, stream);
    case cudaGraphNodeTypeMemset:
        return cuw_sim_fill(&work->fill, stream, true);
    case cudaGraphNodeTypeHost:
        return cudaLaunchHostFunc(stream, work->host.fn, work->host.userData);
    case cudaGraphNodeTypeGraph:
        return run_graph(work->child, stream);
    case cudaGraphNodeTypeWaitEvent:
        return cudaStreamWaitEvent(stream, work->event, 0);
    case cudaGraphNodeTypeEventRecord:
        return cudaEventRecord(work->event, stream);
    case cudaGraphNodeTypeMemAlloc:
        return sim_graph_block_allocate(work->block, stream);
    case cudaGraphNodeTypeMemFree:
        return sim_graph_block_free(work->block, stream);
    default:
        return cudaSuccess;
    }
}

/* Goes on after a faulty node, so that one finding does not cause others. */
/* Nodes run one after the other in one stream, which hides a race between two branches. */
static bool has_branches(cudaGraph_t graph) {
    for (cudaGraphNode_t node = graph->first_to_run; node && node->next_to_run;
         node = node->next_to_run) {
        bool leads_to_next = false;
        for (size_t i = 0; i < node->dependents.count; i++)
            leads_to_next |= node->dependents.at[i] == node->next_to_run;
        if (!leads_to_next)
            return true;
    }
    return false;
}

static cudaError_t run_graph(cudaGraph_t graph, cuw_stream stream) {
    if (has_branches(graph))
        cuw_count_unchecked("races between the branches of a graph");
    cudaError_t first = cudaSuccess;
    for (cudaGraphNode_t node = graph->first_to_run; node; node = node->next_to_run) {
        cudaError_t error = node->is_disabled ? cudaSuccess : run_work(&node->work, stream);
        first = first ? first : error;
    }
    return first;
}

static bool has_unfreed_block(cudaGraph_t graph) {
    SIM_EACH_NODE (node, graph)
        if (node->work.type == cudaGraphNodeTypeMemAlloc &&
            sim_graph_block_is_allocated(node->work.block))
            return true;
    return false;
}

cudaError_t sim_executable_launch(cudaGraphExec_t executable, cuw_stream stream) {
    if (!executable || (!(executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) &&
                        has_unfreed_block(executable->graph)))
        return sim_answer(cudaErrorInvalidValue);
    cudaError_t error = cudaStreamWaitEvent(stream, executable->ended, 0);
    error = error ? error : run_graph(executable->graph, stream);
    cudaError_t recorded = cudaEventRecord(executable->ended, stream);
    return error ? error : recorded;
}

/* NOLINTEND(misc-no-recursion) */
