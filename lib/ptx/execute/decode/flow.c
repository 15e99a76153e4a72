/* Builds the control flow graph, and finds which shared arrays may be written between barriers. The
 * race checker can skip the reads of all other arrays. */
#include "ptx/execute/decode/flow.h"
#include "base/assert.h"

static void add_edge(const cuw_decoder *in, cuw_basic_block *from, cuw_basic_block *to) {
    cuw_flow_edge *edge = cuw_arena_alloc(in->arena, 1, sizeof *edge);
    *edge = (cuw_flow_edge){to->predecessors, from};
    to->predecessors = edge;
}

cuw_flow_graph cuw_flow_graph_of(const cuw_decoder *in) {
    cuw_flow_graph graph = {0};
    size_t *basic_block_of_op = cuw_arena_alloc(in->arena, in->op_count, sizeof *basic_block_of_op);
    for (size_t i = 0; i < in->op_count; i++) {
        if (!i || in->ops[i - 1].ends_basic_block)
            CUW_APPEND(in->arena, graph.basic_blocks, graph.count)->first = i;
        basic_block_of_op[i] = graph.count - 1;
        graph.basic_blocks[graph.count - 1].end = i + 1;
    }
    for (cuw_basic_block *at = graph.basic_blocks; at + 1 < graph.basic_blocks + graph.count;
         at++) {
        const cuw_op *last = &in->ops[at->end - 1];
        if (last->step != cuw_jump && last->step != cuw_return_from_call)
            add_edge(in, at, at + 1);
        if (!cuw_is_jump(last))
            continue;
        CUW_ASSERT(graph.basic_blocks[basic_block_of_op[last->number]].first == last->number);
        add_edge(in, at, &graph.basic_blocks[basic_block_of_op[last->number]]);
    }
    return graph;
}

/* Returns the arrays that may be written between the basic block's start and the next barrier of
 * the whole block, given the same set for the basic block's end. */
static cuw_shared_arrays written_from_start(const cuw_decoder *in,
                                            const cuw_basic_block *basic_block,
                                            cuw_shared_arrays from_end) {
    cuw_shared_arrays written = in->ops[basic_block->end - 1].stops_whole_block ? 0 : from_end;
    for (size_t i = basic_block->first; i < basic_block->end; i++)
        written |= in->ops[i].written_arrays;
    return written;
}

/* This is a backward data-flow analysis, which is repeated until no set grows. */
cuw_shared_arrays cuw_find_writable_arrays(cuw_decoder *in, const cuw_flow_graph *graph) {
    cuw_shared_arrays *from_end = cuw_arena_alloc(in->arena, graph->count, sizeof *from_end);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = graph->count; i--;) {
            cuw_shared_arrays written =
                written_from_start(in, &graph->basic_blocks[i], from_end[i]);
            for (const cuw_flow_edge *edge = graph->basic_blocks[i].predecessors; edge;
                 edge = edge->next) {
                has_grown |= written & ~from_end[edge->from - graph->basic_blocks];
                from_end[edge->from - graph->basic_blocks] |= written;
            }
        }
    }
    cuw_shared_arrays at_entry = written_from_start(in, graph->basic_blocks, *from_end);
    for (size_t i = 0; i < graph->count; i++)
        in->ops[graph->basic_blocks[i].end - 1].written_arrays = from_end[i];
    return at_entry;
}
