/* Applies the copies, allocations and frees of a graph's nodes at each launch on a GPU. */
#include "ops/launch/graph.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/access/launches.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "ops/copy.h"
#include "ops/launch/launch.h"
#include "ops/memory/adopt.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/summary.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the node */
#define EACH_NODE(node, graph, what)                                                            \
    for (cuw_graph_node *node = (graph)->nodes; node < (graph)->nodes + (graph)->count; node++) \
        if (node->does == (what))
/* NOLINTEND(bugprone-macro-parentheses) */

void cuw_graph_hide_own_blocks(const cuw_graph *graph) {
    EACH_NODE (block, graph, CUW_NODE_ALLOCATES)
        EACH_NODE (node, graph, CUW_NODE_TRANSFERS) {
            node->transfer.to.opaque |= node->transfer.to.region.start - block->base < block->bytes;
            node->transfer.from.opaque |=
                node->transfer.from.region.start - block->base < block->bytes;
        }
}

/* Returns the number of nodes that allocate at this address, minus the number that free it. That is
 * 0 unless a block outlives a launch. */
static int balance_at(const cuw_graph *graph, uintptr_t base) {
    int balance = 0;
    for (const cuw_graph_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->does >= CUW_NODE_ALLOCATES && node->base == base)
            balance += node->does == CUW_NODE_ALLOCATES ? 1 : -1;
    return balance;
}

static size_t largest_at(const cuw_graph *graph, uintptr_t base) {
    size_t bytes = 0;
    EACH_NODE (block, graph, CUW_NODE_ALLOCATES)
        bytes = block->base == base ? cuw_max(bytes, block->bytes) : bytes;
    return bytes;
}

static void note_nodes(cuw_call *call, const cuw_graph *graph, cuw_stream stream, cuw_epoch epoch) {
    EACH_NODE (node, graph, CUW_NODE_TRANSFERS)
        cuw_note_node(call, &node->transfer, stream, epoch);
    EACH_NODE (node, graph, CUW_NODE_FREES)
        if (balance_at(graph, node->base) < 0)
            cuw_check_adopted_freed(call, node->base, 1);
    EACH_NODE (node, graph, CUW_NODE_ALLOCATES) {
        if (balance_at(graph, node->base) <= 0)
            cuw_count_unchecked("blocks that a graph both allocates and frees");
        else if (node->bytes == largest_at(graph, node->base))
            cuw_check_adopt(call, &(cuw_adoption){CUW_ORIGIN_ORDERED, node->base, node->bytes,
                                                  node->device, ""});
    }
}

/* Logs the graph as one launch, so that it is among the suspects for a fault or an overrun. */
static void announce(cuw_call *call, cuw_stream stream, cuw_epoch epoch) {
    cuw_launch_record record = {
        .symbol = "a kernel of a graph", cuw_call_stack(call), stream, epoch, .is_graph = true};
    cuw_launch_log_add(&record);
    cuw_emit(&(cuw_event){CUW_EVENT_LAUNCHED, call, .launch = &record});
}

void cuw_check_graph_launch(cuw_call *call, const cuw_graph *graph, cuw_stream stream,
                            bool has_hidden_order, const cuw_real_call *real) {
    cuw_epoch epoch;
    cuw_prepared_launch prepared = {0};
    EACH_NODE (node, graph, CUW_NODE_TRANSFERS)
        if (!cuw_check_node_blocks(call, &node->transfer))
            return;
    cuw_usage_step();
    if (!cuw_mode()->instruments)
        cuw_count(CUW_COUNT_GRAPH_LAUNCHES);
    if (has_hidden_order) {
        cuw_order_unseen(stream, CUW_AFTER_UNKNOWN);
        cuw_order_host_function(stream);
    }
    bool enqueued = cuw_streams_work(stream, &epoch);
    if (enqueued && cuw_mode()->instruments)
        prepared = cuw_launches_prepare_graph(stream);
    cuw_emit(&(cuw_event){CUW_EVENT_GRAPH_LAUNCHED, .call = call});
    cuw_result result = real->run(real->arguments);
    cuw_launches_end(prepared, &epoch);
    bool has_caused_fault = cuw_launches_block && cuw_result_is_fault(result);
    if (has_caused_fault) {
        /* This also marks the graph as ended, so it is enqueued again to be the only suspect. */
        cuw_launch_end_earlier_work();
        enqueued = cuw_streams_work(stream, &epoch);
    }
    if (enqueued && (!result || has_caused_fault))
        announce(call, stream, epoch);
    if (cuw_call_outcome(call, result) && enqueued)
        note_nodes(call, graph, stream, epoch);
}
