/* The calls that make, copy and list graphs, and change their edges. Every edge is a full
 * dependency, which is all that any edge data could ask for. */
#include "entry/sim/graphs.h"

static cudaError_t valid_if(bool condition) {
    return sim_answer(condition ? cudaSuccess : cudaErrorInvalidValue);
}

PROVIDED cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags) {
    return sim_answer_handle(pGraph && !flags ? sim_graph_create(pGraph) : cudaErrorInvalidValue,
                             CUW_HANDLE_GRAPH, pGraph);
}

PROVIDED cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    if (!graph || graph->parent)
        return sim_answer(cudaErrorInvalidValue);
    cuw_handles_destroyed(CUW_HANDLE_GRAPH, (uintptr_t)graph);
    sim_graph_destroy(graph);
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGraphClone(cudaGraph_t *pGraphClone, cudaGraph_t originalGraph) {
    if (!pGraphClone || !originalGraph)
        return sim_answer(cudaErrorInvalidValue);
    return sim_answer_handle(originalGraph->has_memory_nodes
                                 ? cudaErrorNotSupported
                                 : sim_graph_copy(pGraphClone, originalGraph),
                             CUW_HANDLE_GRAPH, pGraphClone);
}

PROVIDED cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *pNode, cudaGraphNode_t originalNode,
                                              cudaGraph_t clonedGraph) {
    return valid_if(pNode && (*pNode = sim_graph_find(clonedGraph, originalNode)));
}

PROVIDED cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
    if (!node || node->graph->has_memory_nodes)
        return sim_answer(cudaErrorInvalidValue);
    sim_node_destroy(node);
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *pType) {
    if (node && pType)
        *pType = node->work.type;
    return valid_if(node && pType);
}

/* An answer that fills the program's array or, if that is null, only counts. */
typedef struct {
    cudaGraphNode_t *nodes;
    size_t room, count;
} listing;

static listing open_listing(cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t room) {
    for (size_t i = 0; nodes && i < room; i++) {
        nodes[i] = NULL;
        if (edges)
            edges[i] = (cudaGraphEdgeData){0};
    }
    return (listing){nodes, nodes ? room : SIZE_MAX, 0};
}

static void list(listing *answer, cudaGraphNode_t node) {
    if (answer->count == answer->room)
        return;
    if (answer->nodes)
        answer->nodes[answer->count] = node;
    answer->count++;
}

static cudaError_t list_nodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count,
                              bool only_roots) {
    if (!graph || !count)
        return sim_answer(cudaErrorInvalidValue);
    listing answer = open_listing(nodes, NULL, *count);
    SIM_EACH_NODE (node, graph)
        if (!only_roots || !node->dependencies.count)
            list(&answer, node);
    *count = answer.count;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes,
                                       size_t *numNodes) {
    return list_nodes(graph, nodes, numNodes, false);
}

PROVIDED cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *pRootNodes,
                                           size_t *pNumRootNodes) {
    return list_nodes(graph, pRootNodes, pNumRootNodes, true);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaGraphGetEdges)(cudaGraph_t graph, cudaGraphNode_t *from,
                                                       cudaGraphNode_t *to,
                                                       cudaGraphEdgeData *edgeData,
                                                       size_t *numEdges) {
    if (!graph || !numEdges || !from != !to)
        return sim_answer(cudaErrorInvalidValue);
    listing starts = open_listing(from, edgeData, *numEdges);
    listing ends = open_listing(to, NULL, *numEdges);
    SIM_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->dependencies.count; i++) {
            list(&starts, node->dependencies.at[i]);
            list(&ends, node);
        }
    *numEdges = ends.count;
    return sim_answer(cudaSuccess);
}

static cudaError_t list_neighbours(const sim_nodes *neighbours, cudaGraphNode_t *nodes,
                                   cudaGraphEdgeData *edges, size_t *count) {
    if (!neighbours || !count)
        return sim_answer(cudaErrorInvalidValue);
    listing answer = open_listing(nodes, edges, *count);
    for (size_t i = 0; i < neighbours->count; i++)
        list(&answer, neighbours->at[i]);
    *count = answer.count;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaGraphNodeGetDependencies)(cudaGraphNode_t node,
                                                                  cudaGraphNode_t *pDependencies,
                                                                  cudaGraphEdgeData *edgeData,
                                                                  size_t *pNumDependencies) {
    return list_neighbours(node ? &node->dependencies : NULL, pDependencies, edgeData,
                           pNumDependencies);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaGraphNodeGetDependentNodes)(
    cudaGraphNode_t node, cudaGraphNode_t *pDependentNodes, cudaGraphEdgeData *edgeData,
    size_t *pNumDependentNodes) {
    return list_neighbours(node ? &node->dependents : NULL, pDependentNodes, edgeData,
                           pNumDependentNodes);
}

static cudaError_t change_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count,
                                cudaError_t (*change)(cudaGraphNode_t, cudaGraphNode_t)) {
    cudaError_t error =
        valid_if(sim_graph_has(graph, from, count) && sim_graph_has(graph, to, count));
    for (size_t i = 0; i < count && !error; i++)
        error = change(from[i], to[i]);
    return sim_answer(error);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaGraphAddDependencies)(cudaGraph_t graph,
                                                              const cudaGraphNode_t *from,
                                                              const cudaGraphNode_t *to,
                                                              const cudaGraphEdgeData *edgeData,
                                                              size_t numDependencies) {
    return change_edges(graph, from, to, numDependencies, sim_nodes_link);
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaGraphRemoveDependencies)(cudaGraph_t graph,
                                                                 const cudaGraphNode_t *from,
                                                                 const cudaGraphNode_t *to,
                                                                 const cudaGraphEdgeData *edgeData,
                                                                 size_t numDependencies) {
    if (graph && graph->has_memory_nodes)
        return sim_answer(cudaErrorInvalidValue);
    return change_edges(graph, from, to, numDependencies, sim_nodes_unlink);
}
