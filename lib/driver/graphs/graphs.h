/* The data structures of graphs. A graph or node gets its handle when one is first returned to the
 * program. */
#ifndef CUW_DRIVER_GRAPHS_GRAPHS_H
#define CUW_DRIVER_GRAPHS_GRAPHS_H

#include "driver/code/code.h"
#include "driver/graphs/blocks.h"

typedef struct sim_graph sim_graph;
typedef struct sim_node sim_node;

/* What a node does. Depending on its type, the work owns a kernel's parameters, a child graph, or a
 * reference to a block. */
typedef struct {
    CUgraphNodeType type;
    CUresult error; /* Why the work could not be created. Failed work owns nothing. */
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
    uint64_t identity; /* An id that its copies in clones and executable graphs share. */
    sim_graph *graph;
    sim_work work;
    sim_nodes dependencies, dependents;
    void **arguments; /* Pointers to a kernel's arguments, as last given to the program. */
    bool is_disabled;
    sim_node *next_to_run; /* This and the rank are set by sim_graph_sort. */
    size_t rank, unsorted_dependencies;
    UT_hash_handle hh;
};

struct sim_graph {
    cuw_sim_object object;
    sim_node *nodes; /* A hash table by identity, which iterates in order of creation. */
    sim_node *first_to_run;
    sim_node *parent; /* For a child graph, the node that owns it. */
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
/* Adds the nodes that are not in the set yet. */
CUresult sim_nodes_merge(sim_nodes *set, sim_node *const *nodes, size_t count);
/* Appends the nodes that the handles name, which must all be the graph's own. */
CUresult sim_nodes_find(sim_nodes *set, const sim_graph *graph, const CUgraphNode *handles,
                        size_t count);
void sim_nodes_clear(sim_nodes *set);

/* Return null for a null argument, or if memory has run out. */
CUgraph sim_graph_handle(sim_graph *graph);
CUgraphNode sim_node_handle(sim_node *node);

CUresult sim_graph_create(sim_graph **graph);
CUresult sim_graph_copy(sim_graph **copy, const sim_graph *original);
void sim_graph_destroy(sim_graph *graph);
/* Returns the graph's node with the same identity, which is the node itself or its copy, or
 * null. */
sim_node *sim_graph_find(const sim_graph *graph, const sim_node *node);
/* Sorts the nodes topologically, and those of child graphs too. Returns false if there is a
 * cycle. */
bool sim_graph_sort(sim_graph *graph);

/* On success the new node owns the work, and *work is left empty. */
CUresult sim_graph_add(sim_graph *graph, const sim_nodes *dependencies, sim_work *work,
                       sim_node **added);
void sim_node_exchange_work(sim_node *node, sim_work *work);
void sim_node_destroy(sim_node *node);
CUresult sim_nodes_link(sim_node *from, sim_node *to);
CUresult sim_nodes_unlink(sim_node *from, sim_node *to);

#endif
