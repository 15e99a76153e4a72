/* Executable graphs on a GPU. The simulator runs their nodes as plain calls instead. */
#ifndef CUW_OPS_LAUNCH_GRAPH_H
#define CUW_OPS_LAUNCH_GRAPH_H

#include "core/call.h"

typedef struct {
    const void *handle;
    enum { CUW_NODE_IGNORED, CUW_NODE_TRANSFERS, CUW_NODE_ALLOCATES, CUW_NODE_FREES } does;
    cuw_transfer transfer;
    uintptr_t base; /* of the block that it allocates or frees */
    size_t bytes;
    int device;
} cuw_graph_node;

typedef struct {
    size_t count;
    cuw_graph_node *nodes;
} cuw_graph;

/* CUDA itself bounds the transfers within the graph's own blocks, which have no record. */
CUW_SHARED void cuw_graph_hide_own_blocks(const cuw_graph *graph);

/* With hidden order, the graph may run host functions, or use events outside itself. */
CUW_SHARED void cuw_check_graph_launch(cuw_call *call, const cuw_graph *graph, cuw_stream stream,
                                       bool has_hidden_order, const cuw_real_call *real);

#endif
