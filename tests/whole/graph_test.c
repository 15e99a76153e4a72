/* Stream capture and graphs. */
#include "whole/twins.h"

static const char *const correct[] = {
    "capture_forks_and_joins",         "capture_refuses_what_cuda_does",
    "capture_modes_admit_other_calls", "graph_runs_in_the_order_of_its_edges",
    "executable_graph_is_updated",     "copy_node_sees_what_a_host_node_wrote",
    "event_nodes_order_other_streams", "graph_has_its_own_block",
    "graph_block_is_freed_elsewhere",  "graph_block_outlives_its_graph",
    "stream_attributes_read_back"};

TEST_CASES(graphs_behave_as_cudas_do, NEEDS_HOOKS, CUW_COUNT(correct)) {
    check_twins(runtime_command(""), &(twins){correct[_i], NULL, "errors 0"});
}

static const twins faulty[] = {
    {"graph_orders_its_stream", "stream-race", "that writes it", 23},
    {"graph_has_its_own_block", "out-of-bounds", "reads 1 byte past", 23},
    {"graph_copies_from_a_freed_block", "use-after-free", "freed at:", 23},
};

TEST_CASES(a_graphs_copies_are_checked, NEEDS_HOOKS, CUW_COUNT(faulty)) {
    check_twins(runtime_command(""), &faulty[_i]);
}

static const twins simulated[] = {
    {"event_nodes_order_other_streams", "stream-race", "that writes it", 23},
    {"graph_block_is_freed_elsewhere", "double-free",
     "3000-byte stream-ordered block, which is already freed", 23},
    {"graph_with_a_condition", "unsupported-call", "provide cudaGraphConditionalHandleCreate", 23},
    {"captured_child_graph_keeps_its_parent", NULL, "errors 0"},
    {"capture_beside_allocations", NULL, "errors 0"},
};

TEST_CASES(the_simulator_checks_a_graphs_nodes, NEEDS_HOOKS | HOST_BACKEND, CUW_COUNT(simulated)) {
    check_twins(runtime_command(""), &simulated[_i]);
}
