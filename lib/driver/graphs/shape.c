/* The calls that create and destroy graphs, and that read or change their edges. */
#include "driver/graphs/captures.h"

static CUresult give_graph(sim_graph *made, CUgraph *handle) {
    if ((*handle = sim_graph_handle(made)))
        return CUDA_SUCCESS;
    sim_graph_destroy(made);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

PROVIDE(cuGraphCreate)(CUgraph *phGraph, unsigned flags) {
    sim_graph *made;
    NEED(phGraph && !flags);
    TRY(sim_graph_create(&made));
    return give_graph(made, phGraph);
}

PROVIDE(cuGraphDestroy)(CUgraph hGraph) {
    sim_graph *graph;
    TRY(SIM_FIND(GRAPH, hGraph, &graph));
    NEED(!graph->parent);
    if (sim_capture_uses(graph))
        return CUDA_ERROR_ILLEGAL_STATE;
    sim_graph_destroy(graph);
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphClone)(CUgraph *phGraphClone, CUgraph originalGraph) {
    sim_graph *original, *made;
    TRY(SIM_FIND(GRAPH, originalGraph, &original));
    NEED(phGraphClone);
    if (original->has_memory_nodes)
        return CUDA_ERROR_NOT_SUPPORTED;
    TRY(sim_graph_copy(&made, original));
    return give_graph(made, phGraphClone);
}

PROVIDE(cuGraphNodeFindInClone)
(CUgraphNode *phNode, CUgraphNode hOriginalNode, CUgraph hClonedGraph) {
    const sim_graph *clone;
    const sim_node *original;
    TRY(SIM_FIND(NODE, hOriginalNode, &original));
    TRY(SIM_FIND(GRAPH, hClonedGraph, &clone));
    NEED(phNode && (*phNode = sim_node_handle(sim_graph_find(clone, original))));
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphDestroyNode)(CUgraphNode hNode) {
    sim_node *node;
    TRY(SIM_FIND(NODE, hNode, &node));
    NEED(!node->graph->has_memory_nodes && !sim_capture_uses(node->graph));
    sim_node_destroy(node);
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphNodeGetType)(CUgraphNode hNode, CUgraphNodeType *type) {
    const sim_node *node;
    TRY(SIM_FIND(NODE, hNode, &node));
    NEED(type);
    *type = node->work.type;
    return CUDA_SUCCESS;
}

/* A list of nodes for the program. If the program's array is null, the nodes are only counted. */
typedef struct {
    CUgraphNode *nodes;
    size_t room, count;
} listing;

static listing open_listing(CUgraphNode *nodes, CUgraphEdgeData *edges, size_t room) {
    for (size_t i = 0; nodes && i < room; i++) {
        nodes[i] = NULL;
        if (edges)
            edges[i] = (CUgraphEdgeData){0};
    }
    return (listing){nodes, nodes ? room : SIZE_MAX, 0};
}

static void list(listing *answer, sim_node *node) {
    if (answer->count == answer->room)
        return;
    if (answer->nodes)
        answer->nodes[answer->count] = sim_node_handle(node);
    answer->count++;
}

static CUresult list_nodes(CUgraph handle, CUgraphNode *nodes, size_t *count, bool only_roots) {
    const sim_graph *graph;
    TRY(SIM_FIND(GRAPH, handle, &graph));
    NEED(count);
    listing answer = open_listing(nodes, NULL, *count);
    SIM_EACH_NODE (node, graph)
        if (!only_roots || !node->dependencies.count)
            list(&answer, node);
    *count = answer.count;
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphGetNodes)(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes) {
    return list_nodes(hGraph, nodes, numNodes, false);
}

PROVIDE(cuGraphGetRootNodes)(CUgraph hGraph, CUgraphNode *rootNodes, size_t *numRootNodes) {
    return list_nodes(hGraph, rootNodes, numRootNodes, true);
}

PROVIDE(cuGraphGetEdges_v2)
(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edgeData, size_t *numEdges) {
    const sim_graph *graph;
    TRY(SIM_FIND(GRAPH, hGraph, &graph));
    NEED(numEdges && !from == !to);
    listing starts = open_listing(from, edgeData, *numEdges);
    listing ends = open_listing(to, NULL, *numEdges);
    SIM_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->dependencies.count; i++) {
            list(&starts, node->dependencies.at[i]);
            list(&ends, node);
        }
    *numEdges = ends.count;
    return CUDA_SUCCESS;
}

static CUresult list_neighbours(CUgraphNode handle, bool are_dependents, CUgraphNode *nodes,
                                CUgraphEdgeData *edges, size_t *count) {
    const sim_node *node;
    TRY(SIM_FIND(NODE, handle, &node));
    NEED(count);
    const sim_nodes *neighbours = are_dependents ? &node->dependents : &node->dependencies;
    listing answer = open_listing(nodes, edges, *count);
    for (size_t i = 0; i < neighbours->count; i++)
        list(&answer, neighbours->at[i]);
    *count = answer.count;
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphNodeGetDependencies_v2)
(CUgraphNode hNode, CUgraphNode *nodes, CUgraphEdgeData *edgeData, size_t *count) {
    return list_neighbours(hNode, false, nodes, edgeData, count);
}

PROVIDE(cuGraphNodeGetDependentNodes_v2)
(CUgraphNode hNode, CUgraphNode *nodes, CUgraphEdgeData *edgeData, size_t *count) {
    return list_neighbours(hNode, true, nodes, edgeData, count);
}

static CUresult change_edges(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                             size_t count, bool adds) {
    const sim_graph *graph;
    sim_nodes ends = {0};
    TRY(SIM_FIND(GRAPH, handle, &graph));
    NEED(adds || !graph->has_memory_nodes);
    CUresult status = sim_nodes_find(&ends, graph, from, count);
    status = status ? status : sim_nodes_find(&ends, graph, to, count);
    for (size_t i = 0; i < count && !status; i++)
        status = (adds ? sim_nodes_link : sim_nodes_unlink)(ends.at[i], ends.at[count + i]);
    sim_nodes_clear(&ends);
    return status;
}

PROVIDE(cuGraphAddDependencies_v2)
(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to, const CUgraphEdgeData *edgeData,
 size_t numDependencies) {
    return change_edges(hGraph, from, to, numDependencies, true);
}

PROVIDE(cuGraphRemoveDependencies_v2)
(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to, const CUgraphEdgeData *edgeData,
 size_t numDependencies) {
    return change_edges(hGraph, from, to, numDependencies, false);
}

/* The first versions of these calls have no edge data. */

PROVIDE_UNDECLARED(cuGraphGetEdges, CUgraph hGraph, CUgraphNode *from, CUgraphNode *to,
                   size_t *numEdges) {
    return sim_cuGraphGetEdges_v2(hGraph, from, to, NULL, numEdges);
}

PROVIDE_UNDECLARED(cuGraphNodeGetDependencies, CUgraphNode hNode, CUgraphNode *nodes,
                   size_t *count) {
    return list_neighbours(hNode, false, nodes, NULL, count);
}

PROVIDE_UNDECLARED(cuGraphNodeGetDependentNodes, CUgraphNode hNode, CUgraphNode *nodes,
                   size_t *count) {
    return list_neighbours(hNode, true, nodes, NULL, count);
}

PROVIDE_UNDECLARED(cuGraphAddDependencies, CUgraph hGraph, const CUgraphNode *from,
                   const CUgraphNode *to, size_t count) {
    return change_edges(hGraph, from, to, count, true);
}

PROVIDE_UNDECLARED(cuGraphRemoveDependencies, CUgraph hGraph, const CUgraphNode *from,
                   const CUgraphNode *to, size_t count) {
    return change_edges(hGraph, from, to, count, false);
}
