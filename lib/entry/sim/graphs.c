#include "entry/sim/graphs.h"
#include <stdatomic.h>

/* NOLINTBEGIN(misc-no-recursion): graphs nest */

static bool uses_block(const sim_work *work) {
    return work->type == cudaGraphNodeTypeMemAlloc || work->type == cudaGraphNodeTypeMemFree;
}

void sim_work_release(sim_work *work) {
    if (work->type == cudaGraphNodeTypeKernel)
        cuw_heap_free(work->kernel.parameters);
    else if (work->type == cudaGraphNodeTypeGraph)
        sim_graph_destroy(work->child);
    else if (uses_block(work))
        sim_graph_block_release(work->block);
    *work = (sim_work){cudaGraphNodeTypeEmpty};
}

static sim_work copy_of(const sim_work *work) {
    sim_work copy = *work;
    if (work->type == cudaGraphNodeTypeKernel && work->kernel.parameters) {
        copy.kernel.parameters = cuw_heap_alloc(cuw_max(work->kernel.parameter_bytes, 1));
        if (!copy.kernel.parameters)
            return sim_work_failed(cudaErrorMemoryAllocation);
        memcpy(copy.kernel.parameters, work->kernel.parameters, work->kernel.parameter_bytes);
    } else if (work->type == cudaGraphNodeTypeGraph) {
        copy.error = sim_graph_copy(&copy.child, work->child);
    } else if (uses_block(work)) {
        sim_graph_block_retain(work->block);
    }
    return copy.error ? sim_work_failed(copy.error) : copy;
}

static size_t position_in(const sim_nodes *set, cudaGraphNode_t node) {
    size_t at = 0;
    while (at < set->count && set->at[at] != node)
        at++;
    return at;
}

bool sim_nodes_has(const sim_nodes *set, cudaGraphNode_t node) {
    return position_in(set, node) < set->count;
}

static bool make_room(sim_nodes *set, size_t more) {
    if (set->count + more <= set->room)
        return true;
    size_t room = 2 * set->count + more;
    cudaGraphNode_t *larger = cuw_heap_alloc(cuw_bytes(room, sizeof(cudaGraphNode_t)));
    if (!larger)
        return false;
    if (set->count)
        memcpy(larger, set->at, set->count * sizeof(cudaGraphNode_t));
    cuw_heap_free(set->at);
    *set = (sim_nodes){larger, set->count, room};
    return true;
}

cudaError_t sim_nodes_merge(sim_nodes *set, const cudaGraphNode_t *nodes, size_t count) {
    if (!make_room(set, count))
        return cudaErrorMemoryAllocation;
    for (size_t i = 0; i < count; i++)
        if (!sim_nodes_has(set, nodes[i]))
            set->at[set->count++] = nodes[i];
    return cudaSuccess;
}

void sim_nodes_clear(sim_nodes *set) {
    cuw_heap_free(set->at);
    *set = (sim_nodes){0};
}

static void take_out(sim_nodes *set, cudaGraphNode_t node) {
    size_t at = position_in(set, node);
    set->count--;
    memmove(set->at + at, set->at + at + 1, (set->count - at) * sizeof(cudaGraphNode_t));
}

cudaError_t sim_nodes_link(cudaGraphNode_t from, cudaGraphNode_t to) {
    if (from == to || sim_nodes_has(&to->dependencies, from))
        return cudaErrorInvalidValue;
    if (!make_room(&from->dependents, 1) || !make_room(&to->dependencies, 1))
        return cudaErrorMemoryAllocation;
    from->dependents.at[from->dependents.count++] = to;
    to->dependencies.at[to->dependencies.count++] = from;
    return cudaSuccess;
}

cudaError_t sim_nodes_unlink(cudaGraphNode_t from, cudaGraphNode_t to) {
    if (!sim_nodes_has(&to->dependencies, from))
        return cudaErrorInvalidValue;
    take_out(&from->dependents, to);
    take_out(&to->dependencies, from);
    return cudaSuccess;
}

void sim_node_exchange_work(cudaGraphNode_t node, sim_work *work) {
    sim_work old = node->work;
    node->work = *work;
    *work = old;
    cuw_heap_free(node->arguments);
    node->arguments = NULL;
    node->graph->has_memory_nodes |= uses_block(&node->work);
    if (node->work.type == cudaGraphNodeTypeGraph)
        node->work.child->parent = node;
}

/* An empty node with no edges, or null. */
static cudaGraphNode_t make_node(cudaGraph_t graph, uint64_t identity) {
    cudaGraphNode_t node = cuw_heap_alloc(sizeof *node);
    if (!node)
        return NULL;
    *node = (struct CUgraphNode_st){identity, graph, {cudaGraphNodeTypeEmpty}};
    HASH_ADD(hh, graph->nodes, identity, sizeof identity, node);
    if (node->hh.tbl)
        return node;
    cuw_heap_free(node);
    return NULL;
}

/* Other nodes' edges to it stay. */
static void free_node(cudaGraphNode_t node) {
    sim_nodes_clear(&node->dependencies);
    sim_nodes_clear(&node->dependents);
    sim_work_release(&node->work);
    cuw_heap_free(node->arguments);
    cuw_heap_free(node);
}

void sim_node_destroy(cudaGraphNode_t node) {
    for (size_t i = 0; i < node->dependencies.count; i++)
        take_out(&node->dependencies.at[i]->dependents, node);
    for (size_t i = 0; i < node->dependents.count; i++)
        take_out(&node->dependents.at[i]->dependencies, node);
    HASH_DELETE(hh, node->graph->nodes, node);
    free_node(node);
}

bool sim_graph_has(cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!nodes || !nodes[i] || nodes[i]->graph != graph)
            return false;
    return graph != NULL;
}

static bool frees_again(cudaGraph_t graph, const sim_work *work) {
    if (work->type == cudaGraphNodeTypeMemFree)
        SIM_EACH_NODE (node, graph)
            if (node->work.type == work->type && node->work.block == work->block)
                return true;
    return false;
}

cudaError_t sim_graph_add(cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count,
                          sim_work *work, cudaGraphNode_t *added) {
    static _Atomic uint64_t last_identity;
    if (work->error)
        return work->error;
    if (!added || !sim_graph_has(graph, dependencies, count) || frees_again(graph, work))
        return cudaErrorInvalidValue;
    cudaGraphNode_t node = make_node(graph, ++last_identity);
    if (!node)
        return cudaErrorMemoryAllocation;
    for (size_t i = 0; i < count; i++) {
        cudaError_t error = sim_nodes_link(dependencies[i], node);
        if (error) {
            sim_node_destroy(node);
            return error;
        }
    }
    sim_node_exchange_work(node, work);
    *added = node;
    return cudaSuccess;
}

cudaGraphNode_t sim_graph_find(cudaGraph_t graph, cudaGraphNode_t node) {
    cudaGraphNode_t found = NULL;
    if (graph && node)
        HASH_FIND(hh, graph->nodes, &node->identity, sizeof node->identity, found);
    return found;
}

cudaError_t sim_graph_create(cudaGraph_t *graph) {
    *graph = cuw_heap_alloc(sizeof **graph);
    return *graph ? cudaSuccess : cudaErrorMemoryAllocation;
}

void sim_graph_destroy(cudaGraph_t graph) {
    CUW_HASH_FREE(graph->nodes, free_node);
    cuw_heap_free(graph);
}

static bool copy_nodes(cudaGraph_t copy, cudaGraph_t original) {
    SIM_EACH_NODE (node, original) {
        cudaGraphNode_t twin = make_node(copy, node->identity);
        sim_work work = twin ? copy_of(&node->work) : sim_work_failed(cudaErrorMemoryAllocation);
        if (!twin || work.error)
            return false;
        sim_node_exchange_work(twin, &work);
    }
    return true;
}

static bool copy_edges(cudaGraph_t copy, cudaGraph_t original) {
    SIM_EACH_NODE (node, original)
        for (size_t i = 0; i < node->dependencies.count; i++)
            if (sim_nodes_link(sim_graph_find(copy, node->dependencies.at[i]),
                               sim_graph_find(copy, node)))
                return false;
    return true;
}

cudaError_t sim_graph_copy(cudaGraph_t *copy, cudaGraph_t original) {
    cudaGraph_t made;
    if (sim_graph_create(&made))
        return cudaErrorMemoryAllocation;
    if (!copy_nodes(made, original) || !copy_edges(made, original)) {
        sim_graph_destroy(made);
        return cudaErrorMemoryAllocation;
    }
    *copy = made;
    return cudaSuccess;
}

/* Returns the new end of the order. */
static cudaGraphNode_t *append_if_ready(cudaGraphNode_t *end, cudaGraphNode_t node) {
    if (node->unsorted_dependencies)
        return end;
    *end = node;
    node->next_to_run = NULL;
    return &node->next_to_run;
}

/* Kahn's algorithm, with the order so far as its queue. */
bool sim_graph_sort(cudaGraph_t graph) {
    cudaGraphNode_t *end = &graph->first_to_run;
    size_t sorted = 0;
    *end = NULL;
    SIM_EACH_NODE (node, graph) {
        if (node->work.type == cudaGraphNodeTypeGraph && !sim_graph_sort(node->work.child))
            return false;
        node->unsorted_dependencies = node->dependencies.count;
        end = append_if_ready(end, node);
    }
    for (cudaGraphNode_t node = graph->first_to_run; node; node = node->next_to_run) {
        node->rank = sorted++;
        for (size_t i = 0; i < node->dependents.count; i++) {
            node->dependents.at[i]->unsorted_dependencies--;
            end = append_if_ready(end, node->dependents.at[i]);
        }
    }
    return sorted == HASH_COUNT(graph->nodes);
}

/* NOLINTEND(misc-no-recursion) */
