/* Graphs as data. As in CUDA, one thread at a time uses a graph. Nothing here sets the last error.
 */
#ifndef CUW_ENTRY_SIM_GRAPHS_H
#define CUW_ENTRY_SIM_GRAPHS_H

#include "base/heap.h"
#include "entry/sim/graph_memory.h"

/* What a node does. It owns a kernel's parameters, a child, and a reference to a block. */
typedef struct {
    enum cudaGraphNodeType type;
    cudaError_t error; /* why it could not be made; then it owns nothing */
    union {
        sim_kernel_call kernel;
        struct cudaMemcpy3DParms copy;
        struct cudaMemsetParams fill;
        struct cudaHostNodeParams host;
        cudaGraph_t child;
        cudaEvent_t event;
        sim_graph_block *block;
    };
} sim_work;

typedef struct {
    cudaGraphNode_t *at;
    size_t count, room;
} sim_nodes;

struct CUgraphNode_st {
    uint64_t identity; /* which its copies in clones and executable graphs share */
    cudaGraph_t graph;
    sim_work work;
    sim_nodes dependencies, dependents;
    void **arguments; /* a kernel's, as last given to the program */
    bool is_disabled;
    cudaGraphNode_t next_to_run; /* this and the rank are set by sim_graph_sort */
    size_t rank, unsorted_dependencies;
    UT_hash_handle hh;
};

struct CUgraph_st {
    cudaGraphNode_t nodes; /* by identity, and listed in the order of their making */
    cudaGraphNode_t first_to_run;
    cudaGraphNode_t parent; /* the node that owns a child graph */
    bool has_memory_nodes;
};

#define SIM_EACH_NODE(node, graph) \
    for (cudaGraphNode_t node = (graph)->nodes; (node); (node) = (node)->hh.next)

static inline sim_work sim_work_failed(cudaError_t error) {
    return (sim_work){cudaGraphNodeTypeEmpty, error};
}

/* Under no lock, as is the end of a node or a graph. */
void sim_work_release(sim_work *work);

bool sim_nodes_has(const sim_nodes *set, cudaGraphNode_t node);
/* Adds those that are not there yet. */
cudaError_t sim_nodes_merge(sim_nodes *set, const cudaGraphNode_t *nodes, size_t count);
void sim_nodes_clear(sim_nodes *set);

cudaError_t sim_graph_create(cudaGraph_t *graph);
cudaError_t sim_graph_copy(cudaGraph_t *copy, cudaGraph_t original);
void sim_graph_destroy(cudaGraph_t graph);
/* The node, or its copy, among the graph's own; null if there is none. */
cudaGraphNode_t sim_graph_find(cudaGraph_t graph, cudaGraphNode_t node);
/* Whether the nodes are all the graph's own. */
bool sim_graph_has(cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count);
/* Orders the nodes, and those of children, so that each follows its dependencies. False if they
 * form a cycle. */
bool sim_graph_sort(cudaGraph_t graph);

/* On success the new node has taken the work, and leaves empty work behind. */
cudaError_t sim_graph_add(cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count,
                          sim_work *work, cudaGraphNode_t *added);
void sim_node_exchange_work(cudaGraphNode_t node, sim_work *work);
void sim_node_destroy(cudaGraphNode_t node);
cudaError_t sim_nodes_link(cudaGraphNode_t from, cudaGraphNode_t to);
cudaError_t sim_nodes_unlink(cudaGraphNode_t from, cudaGraphNode_t to);

#endif
