/* Instantiates and updates executable graphs. */
#include "driver/graphs/executables.h"

/* NOLINTBEGIN(misc-no-recursion): graphs nest */

PROVIDE(cuGraphInstantiateWithFlags)
(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    sim_graph *graph, *copy;
    TRY(SIM_FIND(GRAPH, hGraph, &graph));
    NEED(phGraphExec && sim_graph_sort(graph));
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return sim_unsupported("graphs that are launched from the device");
    TRY(sim_graph_copy(&copy, graph));
    sim_executable *made = sim_object_create(sizeof *made, CUW_SIM_EXECUTABLE, NULL);
    if (!made) {
        sim_graph_destroy(copy);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    sim_graph_sort(made->graph = copy);
    made->flags = flags & ~(unsigned long long)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    *phGraphExec = sim_handle(made);
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuGraphInstantiate_v2, CUgraphExec *phGraphExec, CUgraph hGraph) {
    return sim_cuGraphInstantiateWithFlags(phGraphExec, hGraph, 0);
}
ALIAS(cuGraphInstantiate, cuGraphInstantiate_v2);

PROVIDE(cuGraphInstantiateWithParams)
(CUgraphExec *phGraphExec, CUgraph hGraph, CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams) {
    NEED(instantiateParams);
    CUresult status =
        sim_cuGraphInstantiateWithFlags(phGraphExec, hGraph, instantiateParams->flags);
    instantiateParams->hErrNode_out = NULL;
    instantiateParams->result_out =
        status ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return status;
}

PROVIDE(cuGraphExecGetFlags)(CUgraphExec hGraphExec, cuuint64_t *flags) {
    const sim_executable *executable;
    TRY(SIM_FIND(EXECUTABLE, hGraphExec, &executable));
    NEED(flags);
    *flags = executable->flags;
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphUpload)(CUgraphExec hGraphExec, CUstream hStream) {
    const sim_executable *executable;
    TRY(SIM_FIND(EXECUTABLE, hGraphExec, &executable));
    return sim_enter_stream(&hStream);
}

static sim_node *copy_in(const sim_executable *executable, const sim_node *node) {
    const sim_node *parent = node->graph->parent ? copy_in(executable, node->graph->parent) : NULL;
    return sim_graph_find(parent ? parent->work.child : executable->graph, node);
}

CUresult sim_executable_node(CUgraphExec executable, CUgraphNode original, sim_node **node) {
    const sim_executable *found;
    TRY(SIM_FIND(EXECUTABLE, executable, &found));
    TRY(SIM_FIND(NODE, original, node));
    NEED((*node = copy_in(found, *node)));
    return CUDA_SUCCESS;
}

/* Only kernels, copies and fills can be disabled. */
static CUresult find_switchable(CUgraphExec executable, CUgraphNode original, sim_node **node) {
    TRY(sim_executable_node(executable, original, node));
    NEED((*node)->work.type <= CU_GRAPH_NODE_TYPE_MEMSET);
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphNodeSetEnabled)(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
    sim_node *node;
    TRY(find_switchable(hGraphExec, hNode, &node));
    node->is_disabled = !isEnabled;
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphNodeGetEnabled)(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned *isEnabled) {
    sim_node *node;
    TRY(find_switchable(hGraphExec, hNode, &node));
    NEED(isEnabled);
    *isEnabled = !node->is_disabled;
    return CUDA_SUCCESS;
}

/* The first difference that prevents an update. The nodes of the two sorted graphs are paired by
 * rank. */
typedef struct {
    CUgraphExecUpdateResult result;
    sim_node *node, *dependency;
} difference;

static difference compare_graphs(const sim_graph *old, const sim_graph *new);

static CUgraphExecUpdateResult compare_work(const sim_work *old, const sim_work *new) {
    if (old->type != new->type)
        return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    if (old->type == CU_GRAPH_NODE_TYPE_KERNEL &&
        old->kernel.is_cooperative != new->kernel.is_cooperative)
        return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
    return old->type == CU_GRAPH_NODE_TYPE_GRAPH ? compare_graphs(old->child, new->child).result
                                                 : CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static difference compare_nodes(const sim_node *old, sim_node *new) {
    if (old->dependencies.count != new->dependencies.count)
        return (difference){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new};
    for (size_t i = 0; i < old->dependencies.count; i++)
        if (old->dependencies.at[i]->rank != new->dependencies.at[i]->rank)
            return (difference){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new,
                                new->dependencies.at[i]};
    CUgraphExecUpdateResult result = compare_work(&old->work, &new->work);
    return (difference){result, result ? new : NULL};
}

static difference compare_graphs(const sim_graph *old, const sim_graph *new) {
    if (HASH_COUNT(old->nodes) != HASH_COUNT(new->nodes))
        return (difference){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    difference found = {CU_GRAPH_EXEC_UPDATE_SUCCESS};
    for (sim_node *a = old->first_to_run, *b = new->first_to_run; a && !found.result;
         a = a->next_to_run, b = b->next_to_run)
        found = compare_nodes(a, b);
    return found;
}

static void take_graph(const sim_graph *old, const sim_graph *new);

/* A child graph is updated node by node, because the program refers to its nodes by their
 * identities. */
static void take_work(sim_node *node, sim_work *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        take_graph(node->work.child, work->child);
    else
        sim_node_exchange_work(node, work);
}

static void take_graph(const sim_graph *old, const sim_graph *new) {
    for (sim_node *a = old->first_to_run, *b = new->first_to_run; a;
         a = a->next_to_run, b = b->next_to_run)
        take_work(a, &b->work);
}

CUresult sim_executable_update_node(sim_node *node, sim_work *work) {
    NEED((work->type != CU_GRAPH_NODE_TYPE_GRAPH || sim_graph_sort(work->child)) &&
         !compare_work(&node->work, work));
    take_work(node, work);
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphExecUpdate_v2)
(CUgraphExec hGraphExec, CUgraph hGraph, CUgraphExecUpdateResultInfo *resultInfo) {
    const sim_executable *executable;
    sim_graph *graph, *copy;
    NEED(resultInfo);
    *resultInfo = (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR};
    TRY(SIM_FIND(EXECUTABLE, hGraphExec, &executable));
    TRY(SIM_FIND(GRAPH, hGraph, &graph));
    NEED(sim_graph_sort(graph));
    difference found = compare_graphs(executable->graph, graph);
    if (!found.result) {
        TRY(sim_graph_copy(&copy, graph));
        sim_graph_sort(copy);
        take_graph(executable->graph, copy);
        sim_graph_destroy(copy);
    }
    *resultInfo = (CUgraphExecUpdateResultInfo){found.result, sim_node_handle(found.node),
                                                sim_node_handle(found.dependency)};
    return found.result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

/* NOLINTEND(misc-no-recursion) */
