/* Kernels under `cuwarden run`: on the simulator as if it were a GPU, and on a real one. */
#include "whole/twins.h"

static const twins_with played[] = {
    {"",
     {"kernel_overflows", "kernel-overflow", "guilty was given the block since", 23},
     "bystander"},
    {"", {"kernel_overflows", "kernel-overflow", "later was given the block", 23}, "earlier"},
    {"time_budget=0",
     {"kernel_overflows", "kernel-overflow", "offsets 1000 to 1000; found 01", 23}},
    {"pinpoint=1",
     {"kernel_overflows", "kernel-overflow", "it was guilty, launched at", 23},
     "later"},
    {"pinpoint=1:quarantine=0",
     {"blocks_come_and_go", "kernel-overflow", "it was guilty, launched at", 23},
     "later"},
    {"", {"overflows_at_exit", "kernel-overflow", "guilty was given the block", 23}},
    {"", {"kernel_underflows", "kernel-overflow", "before the start", 23}},
    {"",
     {"kernel_gets_freed_block", "use-after-free", "WARNING: cuwarden: use-after-free: guilty is",
      23}},
    {"",
     {"kernel_gets_freed_block", "use-after-free", "after it was freed, at offsets 8 to 8", 23}},
    {"", {"kernel_gets_host_memory", "kernel-fault", "guilty; argument 1 is HOST MEMORY", 23}},
    {"", {"kernel_gets_host_memory", "kernel-fault", "later; argument 1 is live (offset 8 of", 23}},
    {"fence=1", {"kernel_overflows", "kernel-overflow", "past the end", 23}},
    {"fence=1:fence_align=8", {"kernel_overflows", "kernel-fault", "guilty", 23}},
    {"fence=1", {"kernel_underflows", "kernel-overflow", "before the start", 23}},
    {"fence=1:fence_side=start", {"kernel_underflows", "kernel-fault", "guilty", 23}},
    {"fence=1", {"kernel_gets_freed_block", "kernel-fault", "argument 1 is FREED", 23}},
    {"fence=1:fence_budget=3M", {"kernel_overflows", NULL, ": 1 block without a fence"}},
    {"fence=1:fence_max=999", {"kernel_overflows", NULL, ": 2 blocks without a fence"}},
    {"fence=1:fence_skip=other,kernel_over",
     {"kernel_overflows", NULL, ": 2 blocks without a fence"}},
    {"fence=1", {"live_at_reset", "leak", "at a device reset", 23}},
    {"", {"four_hundred_parameters", "use-after-free", "as argument 400, after it was freed", 0}},
    {"", {"four_hundred_parameters", NULL, SUMMARY_HAS "\"blind_launches\":1,"}},
    {"", {"fill_beside_an_old_kernel", "stream-race", "old", 0}},
    {"host_capacity=150M", {"array_needs_quarantined_memory", NULL, "errors 0"}},
    {"",
     {"launch_is_refused", "cuda-error",
      "wide is not launched, because CUDA refuses it: invalid argument", 0}},
    {"host_capacity=120K", {"kernel_overflows", NULL, ": 1 block without a red zone"}},
};

static const char *unreplayed_command(const char *options) {
    return as_gpu_command("--replay=0", options, "driver");
}

TEST_CASES(kernels_that_run_unobserved_are_checked, NEEDS_RUN, CUW_COUNT(played)) {
    check_twins_with(unreplayed_command, &played[_i]);
}

TEST_NEEDING(only_what_no_kernel_could_have_written_is_unwritten, NEEDS_RUN) {
    check_twins(runtime_command(""),
                &(twins){"kernel_writes_before_download", "uninitialized", "32 bytes", 0});
}

static const twins_with real[] = {
    {"", {"overflow_among_kernels", "kernel-overflow", "poke(char*, long) was given", 23}},
    {"--pinpoint", {"overflow_among_kernels", "kernel-overflow", "it was poke(", 23}, "innocent"},
    {"--pinpoint", {"overflow_through_a_table", "kernel-overflow", "it was poke_through(", 23}},
    {"--pinpoint", {"host_pointer_in_kernel", "kernel-fault", "it was peek(", 23}, "innocent"},
    {"env CUDA_LAUNCH_BLOCKING=1",
     {"frees_after_a_fault", "kernel-fault", "it was poke(", 23},
     "innocent"},
    {"--pinpoint", {"frees_after_a_fault", "kernel-fault", "it was poke(", 23}, "innocent"},
    {"--pinpoint --fence", {"frees_after_a_fault", "kernel-fault", "it was poke(", 23}, "innocent"},
    {"--pinpoint",
     {"overflow_in_a_graph", "kernel-overflow", "it was a kernel of a graph", 23},
     "innocent"},
    {"--pinpoint",
     {"fault_in_a_graph", "kernel-fault", "it was a kernel of a graph", 23},
     "innocent"},
    {"env CUDA_LAUNCH_BLOCKING=1",
     {"fault_in_a_graph", "kernel-fault", "it was a kernel of a graph", 23}},
    {"", {"overflow_in_a_graph", "kernel-overflow", "a kernel of a graph may have been given", 23}},
    {"--pinpoint",
     {"overflow_in_a_graph_among_many_blocks", "kernel-overflow",
      "a kernel of a graph may have been given", 23},
     "it was"},
    {"--fence", {"fault_in_a_graph", "kernel-fault", "a kernel of a graph", 23}},
    {"--quarantine=64K", {"everything", NULL, "errors 0"}},
    {"--pinpoint", {"overflow_of_ordered", "kernel-overflow", "it was poke(", 23}},
    {"", {"underflow_of_the_only_block", "kernel-overflow", "before the start", 23}},
    {"", {"stray_sum", "kernel-overflow", "past the end", 23}},
    {"", {"overflow_of_pinned", "kernel-overflow", "pinned block", 23}},
    {"", {"overflow_of_ordered", "kernel-overflow", "stream-ordered block", 23}},
    {"--fence", {"stale_view", "use-after-free", "which is freed and unmapped", 23}},
    {"", {"too_large_for_the_quarantine", "use-after-free", "which is freed and unmapped", 23}},
    {"env CUDA_LAUNCH_BLOCKING=1",
     {"too_large_for_the_quarantine", "use-after-free", "which is freed and unmapped", 23}},
    {"", {"overflow_among_kernels", "kernel-overflow", "launched at:\n    #0 overflow_among", 23}},
    {"", {"stale_view", "use-after-free", "inside argument 1", 23}},
    {"", {"stale_pointer_deep_in_a_struct", "use-after-free", "inside argument 1", 23}},
    {"", {"host_pointer_in_kernel", "kernel-fault", "argument 1 is HOST MEMORY", 23}},
    {"--warn-nan --replay=0", {"float_result_of_unwritten", "uninitialized", "float NaN", 0}},
    {"", {"capture_beside_allocations", NULL, "errors 0"}},
    {"--fence --pinpoint", {"capture_beside_allocations", NULL, "errors 0"}},
    {"--fence --fence-side=start --fault-line=0",
     {"read_before_the_start", "kernel-fault", "peek(", 23}},
    {"--fence --fence-budget=20M", {"many_large_blocks", NULL, ": 90 blocks without a fence"}},
};

TEST_CASES(real_kernels_are_checked, NEEDS_HOOKS_AS_GPU, CUW_COUNT(real)) {
    check_twins_with(gpu_command, &real[_i]);
}

/* The simulator writes no core dump, and shares no memory with other processes. */
static const twins_with on_hardware[] = {
    {"--fence --fence-align=1",
     {"read_past_an_odd_end", "kernel-fault", "runtime_kernels.cu:12", 23}},
    {"--fence",
     {"frees_after_a_fault", "kernel-fault", "in poke(char*, long), at runtime.h:78", 23},
     "innocent"},
    {"--fence",
     {"fault_in_a_graph", "kernel-fault", "in poke(char*, long), at runtime.h:78", 23},
     "innocent"},
    {"--fence",
     {"assertion_among_kernels", "kernel-fault",
      "(CUDA status 710), in insist(bool), block (0,0,0)", 23},
     "innocent"},
    {"--fence --fence-skip=allocate_shared",
     {"export_under_fence", "unsupported-call", "--fence-skip", 0}},
};

TEST_CASES(fences_work_with_core_dumps_and_exports, NEEDS_RUN | GPU, CUW_COUNT(on_hardware)) {
    check_twins_with(gpu_command, &on_hardware[_i]);
}

TEST_NEEDING(a_dump_gives_the_line_of_a_load_and_not_of_its_use, NEEDS_RUN | GPU) {
    char *place = marked_place("load_is_used_later", "runtime_kernels");
    outcome ran = check_twins(gpu_command("--fence"), &(twins){"load_is_used_later", "kernel-fault",
                                                               "it was add_pair(", 23});
    ASSERT_HAS(ran.output, strrchr(place, '/') + 1);
    ASSERT_HAS(ran.output, "in the warp of block (0,0,0), thread (0,0,0)");
    free(place);
}
