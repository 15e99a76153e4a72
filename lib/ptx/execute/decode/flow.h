/* The control flow graph of a function's ops, and the passes that run after lowering. The graph's
 * nodes are basic blocks of ops, which also end wherever the running group may be suspended. */
#ifndef CUW_PTX_EXECUTE_DECODE_FLOW_H
#define CUW_PTX_EXECUTE_DECODE_FLOW_H

#include "ptx/execute/decode/decoder.h"

typedef struct cuw_flow_edge {
    struct cuw_flow_edge *next;
    struct cuw_basic_block *from;
} cuw_flow_edge;

typedef struct cuw_basic_block {
    size_t first, end; /* The range of its ops' indices. */
    cuw_flow_edge *predecessors;
} cuw_basic_block;

typedef struct {
    size_t count;
    cuw_basic_block *basic_blocks;
} cuw_flow_graph;

static inline bool cuw_is_jump(const cuw_op *op) {
    return op->step == cuw_jump || op->step == cuw_jump_if || op->step == cuw_jump_unless;
}

cuw_flow_graph cuw_flow_graph_of(const cuw_decoder *in);

/* Stores in each barrier's op the shared arrays that a thread may write between that barrier and
 * the next barrier of the whole block. Returns the arrays that may be written before the first
 * one. */
cuw_shared_arrays cuw_find_writable_arrays(cuw_decoder *in, const cuw_flow_graph *graph);

/* invariants.c. Moves the ops whose results are the same throughout a launch to the prologue, and
 * drops those whose results are never used. */
void cuw_hoist_invariants(cuw_decoder *in);

/* slots.c. Assigns a slot to each value, and fills in the rest of `code`. */
void cuw_assign_slots(cuw_decoder *in, const cuw_flow_graph *graph, cuw_code *code);

#endif
