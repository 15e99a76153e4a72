/* Checks launches of executable graphs on a GPU. The simulator runs their nodes as ordinary calls
 * instead. */
#ifndef CUW_OPS_LAUNCH_GRAPH_H
#define CUW_OPS_LAUNCH_GRAPH_H

#include "core/call.h"

typedef struct {
    const void *handle;
    enum { CUW_NODE_IGNORED, CUW_NODE_TRANSFERS, CUW_NODE_ALLOCATES, CUW_NODE_FREES } does;
    cuw_transfer transfer;
    uintptr_t base; /* The base of the block that the node allocates or frees. */
    size_t bytes;
    int device;
} cuw_graph_node;

typedef struct {
    size_t count;
    cuw_graph_node *nodes;
} cuw_graph;

/* Marks operands in blocks that the graph itself allocates as opaque. The registry has no record of
 * those blocks, and CUDA checks their bounds. */
CUW_SHARED void cuw_graph_hide_own_blocks(const cuw_graph *graph);

/* Checks and launches a graph. `has_hidden_order` means that the graph may run host functions or
 * use external events. */
CUW_SHARED void cuw_check_graph_launch(cuw_call *call, const cuw_graph *graph, cuw_stream stream,
                                       bool has_hidden_order, const cuw_real_call *real);

#endif
