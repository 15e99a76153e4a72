/* Graphs as data. A graph or node gets its handle when the program is first told of it. */
#ifndef CUW_DRIVER_GRAPHS_GRAPHS_H
#define CUW_DRIVER_GRAPHS_GRAPHS_H

#include "driver/code/code.h"
#include "driver/graphs/blocks.h"

typedef struct sim_graph sim_graph;
typedef struct sim_node sim_node;

/* What a node does. It owns a kernel's parameters, a child, and a reference to a block. */
typedef struct {
    CUgraphNodeType type;
    CUresult error; /* why it could not be made; then it owns nothing */
    union {
        sim_launch kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        sim_graph *child;
        CUevent event;
        sim_graph_block *block;
    };
    const cuw_stack *made_at;
} sim_work;

typedef struct {
    sim_node **at;
    size_t count, room;
} sim_nodes;

struct sim_node {
    cuw_sim_object object;
    uint64_t identity; /* which its copies in clones and executable graphs share */
    sim_graph *graph;
    sim_work work;
    sim_nodes dependencies, dependents;
    void **arguments; /* a kernel's, as last given to the program */
    bool is_disabled;
    sim_node *next_to_run; /* This and the rank are set by sim_graph_sort. */
    size_t rank, unsorted_dependencies;
    UT_hash_handle hh;
};

struct sim_graph {
    cuw_sim_object object;
    sim_node *nodes; /* by identity, and listed in the order of their making */
    sim_node *first_to_run;
    sim_node *parent; /* the node that owns a child graph */
    bool has_memory_nodes;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define SIM_EACH_NODE(node, graph) \
    for (sim_node *node = (graph)->nodes; (node); (node) = (node)->hh.next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline sim_work sim_work_failed(CUresult error) {
    return (sim_work){CU_GRAPH_NODE_TYPE_EMPTY, error};
}

void sim_work_release(sim_work *work);

bool sim_nodes_has(const sim_nodes *set, const sim_node *node);
/* Adds those that are not there yet. */
CUresult sim_nodes_merge(sim_nodes *set, sim_node *const *nodes, size_t count);
/* Appends the nodes that the handles name, which must all be the graph's own. */
CUresult sim_nodes_find(sim_nodes *set, const sim_graph *graph, const CUgraphNode *handles,
                        size_t count);
void sim_nodes_clear(sim_nodes *set);

/* Null for null, and if memory has run out. */
CUgraph sim_graph_handle(sim_graph *graph);
CUgraphNode sim_node_handle(sim_node *node);

CUresult sim_graph_create(sim_graph **graph);
CUresult sim_graph_copy(sim_graph **copy, const sim_graph *original);
void sim_graph_destroy(sim_graph *graph);
/* The node, or its copy, among the graph's own; null if there is none. */
sim_node *sim_graph_find(const sim_graph *graph, const sim_node *node);
/* Orders the nodes, and those of children, so that each follows its dependencies. False if they
 * form a cycle. */
bool sim_graph_sort(sim_graph *graph);

/* On success the new node has taken the work, and leaves empty work behind. */
CUresult sim_graph_add(sim_graph *graph, const sim_nodes *dependencies, sim_work *work,
                       sim_node **added);
void sim_node_exchange_work(sim_node *node, sim_work *work);
void sim_node_destroy(sim_node *node);
CUresult sim_nodes_link(sim_node *from, sim_node *to);
CUresult sim_nodes_unlink(sim_node *from, sim_node *to);

#endif
