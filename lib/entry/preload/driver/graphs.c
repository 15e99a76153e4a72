/* Hooks of CUDA graphs. On a GPU, we read a graph's copies, fills, allocations and frees when it is
 * instantiated, and check them at each launch. The simulated driver instead makes an ordinary call
 * for each node, which the other hooks check. */
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "checkers/leak/handles.h"
#include "entry/preload/driver/simulator.h"
#include "entry/preload/driver/transfers.h"
#include "ops/copy.h"
#include "ops/launch/graph.h"
#include "ops/launch/graph_blocks.h"
#include "report/summary.h"
#include <stdatomic.h>

typedef struct {
    const void *handle;
    cuw_graph graph;
    UT_hash_handle hh;
} executable;

/* CUW_LOCK_ENTRANCE protects the table. An entry needs no lock, because CUDA forbids using one
 * executable graph from several threads at once. */
static executable *executables;
/* Whether some graph may run host functions, or use events and semaphores outside itself. */
static atomic_bool graphs_hide_order;

void hook_graphs_hide_order(void) {
    graphs_hide_order = true;
}

void hook_ordering_node(hooked *hook) {
    graphs_hide_order = true;
    hook_forward_and_check(hook);
}

static executable *find(const void *handle, bool removes) {
    executable *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(executables, &handle, found);
    if (found && removes)
        HASH_DELETE(hh, executables, found);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return found;
}

static void destroy(executable *own) {
    if (own)
        cuw_heap_free(own->graph.nodes);
    cuw_heap_free(own);
}

static cuw_transfer fill_of(const CUDA_MEMSET_NODE_PARAMS *fill) {
    size_t width = cuw_bytes(fill->width, fill->elementSize);
    return (cuw_transfer){
        .to = cuw_operand_of(
            cuw_region_2d(fill->dst, fill->height > 1 ? fill->pitch : width, width, fill->height),
            CUW_SIDE_DEVICE),
        .is_fill = true};
}

static cuw_transfer transfer_of(cuw_call *call, CUgraphNodeType type, const void *parameters) {
    cuw_transfer transfer = type == CU_GRAPH_NODE_TYPE_MEMSET ? fill_of(parameters)
                                                              : hook_transfer_3d(call, parameters);
    transfer.async = true;
    transfer.stream = CUW_STREAM_PER_THREAD;
    return transfer;
}

static cuw_graph_node read_node(cuw_call *call, CUgraphNode handle, CUgraphNodeType type) {
    union {
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_MEM_ALLOC_NODE_PARAMS block;
        CUdeviceptr freed;
    } about = {0};
    cuw_graph_node node = {handle};
    if ((type == CU_GRAPH_NODE_TYPE_MEMCPY &&
         !HOOK_DRIVER(cuGraphMemcpyNodeGetParams, handle, &about.copy)) ||
        (type == CU_GRAPH_NODE_TYPE_MEMSET &&
         !HOOK_DRIVER(cuGraphMemsetNodeGetParams, handle, &about.fill)))
        node = (cuw_graph_node){handle, CUW_NODE_TRANSFERS, transfer_of(call, type, &about)};
    else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
             !HOOK_DRIVER(cuGraphMemAllocNodeGetParams, handle, &about.block) &&
             about.block.poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        node = (cuw_graph_node){handle, CUW_NODE_ALLOCATES, .base = about.block.dptr,
                                about.block.bytesize, about.block.poolProps.location.id};
    else if (type == CU_GRAPH_NODE_TYPE_MEM_FREE &&
             !HOOK_DRIVER(cuGraphMemFreeNodeGetParams, handle, &about.freed))
        node = (cuw_graph_node){handle, CUW_NODE_FREES, .base = about.freed};
    return node;
}

/* The capacity is not stored: the array doubles whenever the count reaches a power of two. */
static bool append(cuw_graph *graph, const cuw_graph_node *node) {
    if (!(graph->count & (graph->count - 1))) {
        cuw_graph_node *larger = cuw_heap_alloc(cuw_max(2 * graph->count, 1) * sizeof *larger);
        if (!larger)
            return false;
        for (size_t i = 0; i < graph->count; i++)
            larger[i] = graph->nodes[i];
        cuw_heap_free(graph->nodes);
        graph->nodes = larger;
    }
    graph->nodes[graph->count++] = *node;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as CUDA's own walk of child graphs */
static bool read_graph(cuw_call *call, CUgraph handle, cuw_graph *into) {
    size_t count = 0;
    CUgraphNode *nodes = !HOOK_DRIVER(cuGraphGetNodes, handle, NULL, &count)
                             ? cuw_heap_alloc((count + 1) * sizeof(CUgraphNode))
                             : NULL;
    bool is_read = nodes && (!count || !HOOK_DRIVER(cuGraphGetNodes, handle, nodes, &count));
    for (size_t i = 0; is_read && i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        HOOK_DRIVER(cuGraphNodeGetType, nodes[i], &type);
        cuw_graph_node node = read_node(call, nodes[i], type);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH)
            is_read = !HOOK_DRIVER(cuGraphChildGraphNodeGetGraph, nodes[i], &child) &&
                      read_graph(call, child, into);
        else if (node.does)
            is_read = append(into, &node);
    }
    cuw_heap_free(nodes);
    return is_read;
}

/* Reads the graph's nodes, and then forwards the call. Returns null if the call fails, memory runs
 * out, or the driver is the simulated one. */
static executable *read_and_forward(hooked *hook, CUgraph graph) {
    executable *made = graph && cuw_mode()->is_on_gpu ? cuw_heap_alloc(sizeof *made) : NULL;
    if (made && !read_graph(&hook->call, graph, &made->graph)) {
        cuw_count_unchecked(hook->call.name);
        made->graph.count = 0;
    }
    if (hook->call.result || (hook->call.result = hook_forward(hook))) {
        destroy(made);
        return NULL;
    }
    return made;
}

/* Replaces the record of an executable graph, and takes ownership of `made`. If `made` is null, the
 * record is only removed. */
static void store(CUgraphExec handle, executable *made) {
    destroy(find(handle, true));
    if (!made)
        return;
    cuw_graph_hide_own_blocks(&made->graph);
    made->handle = handle;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_ADD_PTR(executables, handle, made);
    bool is_added = made->hh.tbl;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (!is_added)
        destroy(made);
}

typedef struct HOOK_LAYOUT {
    CUgraphExec *phGraphExec;
    CUgraph hGraph;
} instantiate_arguments;

void hook_instantiate(hooked *hook) {
    const instantiate_arguments *arguments = HOOK_ARGUMENTS(hook);
    executable *made = read_and_forward(hook, arguments->hGraph);
    if (hook->call.result)
        return;
    CUgraphExec handle = *arguments->phGraphExec;
    cuw_handles_created(&hook->call, CUW_HANDLE_EXECUTABLE, (uintptr_t)handle);
    store(handle, made);
}

typedef struct HOOK_LAYOUT {
    CUgraphExec hGraphExec;
    CUgraph hGraph;
} update_arguments;

void hook_update_executable(hooked *hook) {
    const update_arguments *arguments = HOOK_ARGUMENTS(hook);
    executable *made = read_and_forward(hook, arguments->hGraph);
    if (!hook->call.result)
        store(arguments->hGraphExec, made);
}

typedef struct HOOK_LAYOUT {
    CUgraphExec hGraphExec;
} executable_arguments;

void hook_executable_destroy(hooked *hook) {
    const executable_arguments *arguments = HOOK_ARGUMENTS(hook);
    destroy(find(arguments->hGraphExec, true));
    cuw_handles_destroyed(CUW_HANDLE_EXECUTABLE, (uintptr_t)arguments->hGraphExec);
    (!cuw_mode()->is_on_gpu ? hook_forward_with_nested_hooks : hook_forward_and_check)(hook);
}

void hook_graph_launch(hooked *hook) {
    const executable_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (!cuw_mode()->is_on_gpu) {
        hook_forward_with_nested_hooks(hook);
        return;
    }
    const executable *own = find(arguments->hGraphExec, false);
    cuw_check_graph_launch(&hook->call, own ? &own->graph : &(cuw_graph){0}, hook->stream,
                           graphs_hide_order, HOOK_REAL(hook));
}

/* In the next four structs, the type of `nodeParams` depends on the kind of node. */
typedef struct HOOK_LAYOUT {
    CUgraphNode *phGraphNode;
    CUgraph hGraph;
    const CUgraphNode *dependencies;
    size_t numDependencies;
    const void *nodeParams;
} add_node_arguments;

typedef struct HOOK_LAYOUT {
    CUgraphNode *phGraphNode;
    CUgraph hGraph;
    const CUgraphNode *dependencies;
    const CUgraphEdgeData *dependencyData;
    size_t numDependencies;
    const void *nodeParams;
} add_node_with_edge_data_arguments;

typedef struct HOOK_LAYOUT {
    CUgraphNode hNode;
    const void *nodeParams;
} set_node_arguments;

typedef struct HOOK_LAYOUT {
    CUgraphExec hGraphExec;
    CUgraphNode hNode;
    const void *nodeParams;
} set_executable_node_arguments;

hook_pointer_argument *hook_node_parameters(hooked *hook) {
    void *arguments = HOOK_ARGUMENTS(hook);
    switch ((hook_node_form)hook->detail) {
    case ADDS_NODE:
        return &((add_node_arguments *)arguments)->nodeParams;
    case ADDS_NODE_WITH_EDGE_DATA:
        return &((add_node_with_edge_data_arguments *)arguments)->nodeParams;
    case SETS_NODE:
        return &((set_node_arguments *)arguments)->nodeParams;
    case SETS_EXECUTABLE_NODE:
        break;
    }
    return &((set_executable_node_arguments *)arguments)->nodeParams;
}

/* Replaces the recorded transfer of a node in an executable graph, or stops checking the node if
 * `transfer` is null. After an update from another graph, our records have other node handles than
 * the program uses. If the node is not found, none of the graph's transfers is checked any more. */
static void replace_node(const hooked *hook, const cuw_transfer *transfer) {
    const set_executable_node_arguments *arguments = HOOK_ARGUMENTS(hook);
    const executable *own = find(arguments->hGraphExec, false);
    cuw_graph_node *nodes = own ? own->graph.nodes : NULL, *found = NULL;
    for (size_t i = 0; nodes && i < own->graph.count; i++)
        found = nodes[i].handle == arguments->hNode ? &nodes[i] : found;
    if (found && transfer && found->does == CUW_NODE_TRANSFERS) {
        found->transfer = *transfer;
        cuw_graph_hide_own_blocks(&own->graph);
        return;
    }
    for (size_t i = 0; nodes && i < own->graph.count; i++)
        if (nodes[i].does == CUW_NODE_TRANSFERS && (!found || found == &nodes[i])) {
            nodes[i].does = CUW_NODE_IGNORED;
            cuw_count_unchecked("copies and fills in graphs that were changed");
        }
}

void hook_set_transfer_node(hooked *hook, CUgraphNodeType type, const void *parameters) {
    bool in_executable = hook->detail == SETS_EXECUTABLE_NODE;
    if (!parameters) {
        hook_forward_and_check(hook);
        return;
    }
    cuw_transfer transfer = transfer_of(&hook->call, type, parameters), node = transfer;
    node.is_node = true;
    if (hook->call.result || !cuw_check_node(&hook->call, &node))
        return;
    cuw_result result = hook_forward(hook);
    if (result == CUW_RESULT_INVALID_VALUE)
        cuw_explain_refusal(&hook->call, &node, 1);
    if (cuw_call_outcome(&hook->call, result) && in_executable)
        replace_node(hook, &transfer);
}

void hook_allocation_node(hooked *hook) {
    const add_node_arguments *arguments = HOOK_ARGUMENTS(hook);
    const CUDA_MEM_ALLOC_NODE_PARAMS *block = arguments->nodeParams;
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        cuw_graph_blocks_add(&hook->call, block->dptr, block->bytesize);
}

/* For the next two handlers, the detail is a hook_node_form. */
void hook_copy_node(hooked *hook) {
    hook_set_transfer_node(hook, CU_GRAPH_NODE_TYPE_MEMCPY, *hook_node_parameters(hook));
}

void hook_fill_node(hooked *hook) {
    hook_set_transfer_node(hook, CU_GRAPH_NODE_TYPE_MEMSET, *hook_node_parameters(hook));
}

void hook_change_node(hooked *hook) {
    const set_executable_node_arguments *arguments = HOOK_ARGUMENTS(hook);
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
    if (cuw_call_outcome(&hook->call, hook_forward(hook)) &&
        !HOOK_DRIVER(cuGraphNodeGetType, arguments->hNode, &type) &&
        type != CU_GRAPH_NODE_TYPE_KERNEL)
        replace_node(hook, NULL);
}
