/* Creates, copies, sorts and destroys graphs, with their nodes and edges. Each edge is stored at
 * both of its ends. */
#include "driver/graphs/graphs.h"

/* NOLINTBEGIN(misc-no-recursion): graphs nest */

static bool uses_block(const sim_work *work) {
    return work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || work->type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

void sim_work_release(sim_work *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        cuw_heap_free(work->kernel.parameters);
    else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        sim_graph_destroy(work->child);
    else if (uses_block(work))
        sim_graph_block_release(work->block);
    *work = (sim_work){CU_GRAPH_NODE_TYPE_EMPTY};
}

static sim_work copy_of(const sim_work *work) {
    sim_work copy = *work;
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        size_t bytes = work->kernel.function->kernel->traits.parameter_bytes;
        if (!(copy.kernel.parameters = cuw_heap_alloc(bytes + 1)))
            return sim_work_failed(CUDA_ERROR_OUT_OF_MEMORY);
        memcpy(copy.kernel.parameters, work->kernel.parameters, bytes);
    } else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        copy.error = sim_graph_copy(&copy.child, work->child);
    } else if (uses_block(work)) {
        work->block->references++;
    }
    return copy.error ? sim_work_failed(copy.error) : copy;
}

static size_t position_in(const sim_nodes *set, const sim_node *node) {
    size_t at = 0;
    while (at < set->count && set->at[at] != node)
        at++;
    return at;
}

bool sim_nodes_has(const sim_nodes *set, const sim_node *node) {
    return position_in(set, node) < set->count;
}

static bool make_room(sim_nodes *set, size_t more) {
    if (set->count + more <= set->room)
        return true;
    size_t room = 2 * set->count + more;
    sim_node **larger = cuw_heap_alloc(cuw_bytes(room, sizeof(sim_node *)));
    if (!larger)
        return false;
    if (set->count)
        memcpy(larger, set->at, set->count * sizeof(sim_node *));
    cuw_heap_free(set->at);
    *set = (sim_nodes){larger, set->count, room};
    return true;
}

CUresult sim_nodes_merge(sim_nodes *set, sim_node *const *nodes, size_t count) {
    if (!make_room(set, count))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (!sim_nodes_has(set, nodes[i]))
            set->at[set->count++] = nodes[i];
    return CUDA_SUCCESS;
}

CUresult sim_nodes_find(sim_nodes *set, const sim_graph *graph, const CUgraphNode *handles,
                        size_t count) {
    NEED(handles || !count);
    if (!make_room(set, count))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++, set->count++) {
        TRY(SIM_FIND(NODE, handles[i], &set->at[set->count]));
        NEED(set->at[set->count]->graph == graph);
    }
    return CUDA_SUCCESS;
}

static void *handle_of(cuw_sim_object *object, cuw_sim_type type) {
    if (object && !object->handle)
        cuw_sim_handles_add(object, type, 0, NULL);
    return sim_handle(object);
}

CUgraph sim_graph_handle(sim_graph *graph) {
    return handle_of((cuw_sim_object *)graph, CUW_SIM_GRAPH);
}

CUgraphNode sim_node_handle(sim_node *node) {
    return handle_of((cuw_sim_object *)node, CUW_SIM_NODE);
}

void sim_nodes_clear(sim_nodes *set) {
    cuw_heap_free(set->at);
    *set = (sim_nodes){0};
}

static void remove_from(sim_nodes *set, sim_node *node) {
    size_t at = position_in(set, node);
    CUW_ASSERT(at < set->count);
    set->count--;
    memmove(set->at + at, set->at + at + 1, (set->count - at) * sizeof(sim_node *));
}

CUresult sim_nodes_link(sim_node *from, sim_node *to) {
    CUW_ASSERT(from->graph == to->graph);
    if (from == to || sim_nodes_has(&to->dependencies, from))
        return CUDA_ERROR_INVALID_VALUE;
    if (!make_room(&from->dependents, 1) || !make_room(&to->dependencies, 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    from->dependents.at[from->dependents.count++] = to;
    to->dependencies.at[to->dependencies.count++] = from;
    return CUDA_SUCCESS;
}

CUresult sim_nodes_unlink(sim_node *from, sim_node *to) {
    if (!sim_nodes_has(&to->dependencies, from))
        return CUDA_ERROR_INVALID_VALUE;
    remove_from(&from->dependents, to);
    remove_from(&to->dependencies, from);
    return CUDA_SUCCESS;
}

void sim_node_exchange_work(sim_node *node, sim_work *work) {
    CUW_ASSERT(!work->error);
    sim_work old = node->work;
    node->work = *work;
    *work = old;
    if (!node->work.made_at)
        node->work.made_at = cuw_depot_capture(NULL, 0);
    cuw_heap_free(node->arguments);
    node->arguments = NULL;
    node->graph->has_memory_nodes |= uses_block(&node->work);
    if (node->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
        node->work.child->parent = node;
}

/* Returns a new empty node with no edges, or null. */
static sim_node *make_node(sim_graph *graph, uint64_t identity) {
    sim_node *node = cuw_heap_alloc(sizeof *node);
    if (!node)
        return NULL;
    *node = (sim_node){.identity = identity, graph, {CU_GRAPH_NODE_TYPE_EMPTY}};
    HASH_ADD(hh, graph->nodes, identity, sizeof identity, node);
    if (node->hh.tbl)
        return node;
    cuw_heap_free(node);
    return NULL;
}

/* This does not remove other nodes' edges to the node. */
static void free_node(sim_node *node) {
    sim_nodes_clear(&node->dependencies);
    sim_nodes_clear(&node->dependents);
    sim_work_release(&node->work);
    cuw_heap_free(node->arguments);
    sim_object_destroy(node);
}

void sim_node_destroy(sim_node *node) {
    for (size_t i = 0; i < node->dependencies.count; i++)
        remove_from(&node->dependencies.at[i]->dependents, node);
    for (size_t i = 0; i < node->dependents.count; i++)
        remove_from(&node->dependents.at[i]->dependencies, node);
    HASH_DELETE(hh, node->graph->nodes, node);
    free_node(node);
}

static bool frees_again(sim_graph *graph, const sim_work *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        SIM_EACH_NODE (node, graph)
            if (node->work.type == work->type && node->work.block == work->block)
                return true;
    return false;
}

CUresult sim_graph_add(sim_graph *graph, const sim_nodes *dependencies, sim_work *work,
                       sim_node **added) {
    static uint64_t last_identity;
    TRY(work->error);
    NEED(!frees_again(graph, work));
    sim_node *node = make_node(graph, ++last_identity);
    if (!node)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < dependencies->count; i++) {
        CUresult error = sim_nodes_link(dependencies->at[i], node);
        if (error) {
            sim_node_destroy(node);
            return error;
        }
    }
    sim_node_exchange_work(node, work);
    *added = node;
    return CUDA_SUCCESS;
}

sim_node *sim_graph_find(const sim_graph *graph, const sim_node *node) {
    sim_node *found = NULL;
    if (graph && node)
        HASH_FIND(hh, graph->nodes, &node->identity, sizeof node->identity, found);
    return found;
}

CUresult sim_graph_create(sim_graph **graph) {
    *graph = cuw_heap_alloc(sizeof **graph);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void sim_graph_destroy(sim_graph *graph) {
    CUW_HASH_FREE(graph->nodes, free_node);
    sim_object_destroy(graph);
}

static bool copy_nodes(sim_graph *copy, const sim_graph *original) {
    SIM_EACH_NODE (node, original) {
        sim_node *twin = make_node(copy, node->identity);
        sim_work work = twin ? copy_of(&node->work) : sim_work_failed(CUDA_ERROR_OUT_OF_MEMORY);
        if (!twin || work.error)
            return false;
        sim_node_exchange_work(twin, &work);
    }
    return true;
}

static bool copy_edges(sim_graph *copy, const sim_graph *original) {
    SIM_EACH_NODE (node, original)
        for (size_t i = 0; i < node->dependencies.count; i++)
            if (sim_nodes_link(sim_graph_find(copy, node->dependencies.at[i]),
                               sim_graph_find(copy, node)))
                return false;
    return true;
}

CUresult sim_graph_copy(sim_graph **copy, const sim_graph *original) {
    sim_graph *made;
    if (sim_graph_create(&made))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!copy_nodes(made, original) || !copy_edges(made, original)) {
        sim_graph_destroy(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *copy = made;
    return CUDA_SUCCESS;
}

/* Appends the node to the sorted list if all its dependencies are there. Returns the list's new
 * tail. */
static sim_node **append_if_ready(sim_node **end, sim_node *node) {
    if (node->unsorted_dependencies)
        return end;
    *end = node;
    node->next_to_run = NULL;
    return &node->next_to_run;
}

/* This is Kahn's algorithm. The sorted list also serves as its queue. */
bool sim_graph_sort(sim_graph *graph) {
    sim_node **end = &graph->first_to_run;
    size_t sorted = 0;
    *end = NULL;
    SIM_EACH_NODE (node, graph) {
        if (node->work.type == CU_GRAPH_NODE_TYPE_GRAPH && !sim_graph_sort(node->work.child))
            return false;
        node->unsorted_dependencies = node->dependencies.count;
        end = append_if_ready(end, node);
    }
    for (sim_node *node = graph->first_to_run; node; node = node->next_to_run) {
        node->rank = sorted++;
        for (size_t i = 0; i < node->dependents.count; i++) {
            CUW_ASSERT(node->dependents.at[i]->unsorted_dependencies > 0);
            node->dependents.at[i]->unsorted_dependencies--;
            end = append_if_ready(end, node->dependents.at[i]);
        }
    }
    return sorted == HASH_COUNT(graph->nodes);
}

/* NOLINTEND(misc-no-recursion) */
