/* A plain run sees inside kernels, by replaying a few of their blocks. */
#include "whole/twins.h"

static const char *command(const char *flags) {
    static char on_gpu[256];
    snprintf(on_gpu, sizeof on_gpu, RUN "%s $BUILD/tests/replays", flags);
    return test_on_gpu() ? on_gpu : as_gpu_command(flags, "", "replays");
}

static const twins scenarios[] = {
    {"lacks_a_barrier", "kernel-race", "shared array \"tile\"", 23},
    {"rows_share_a_cell", "kernel-race", "of block (0,1,0)", 23},
    {"last_block_overruns", "kernel-overflow", "thread (63,0,0) of block (299,0,0) reads", 23},
    {"column_holds_a_bad_index", "kernel-overflow", "thread (63,0,0) of block (0,0,0) reads", 23},
    {"overruns_in_step_256", "kernel-overflow", "just past the end", 23},
    {"branches_on_fresh_memory", "uninitialized", "branches on", 0},
    {"fault_lies_behind_a_slow_warp", "kernel-overflow", "thread (63,0,0)", 23},
    {"one_word_equals_the_fill", NULL, "2 kernels by replay"},
    {"effects_happen_once", NULL, "1 kernel by replay"},
    {"blocks_wait_for_each_other", NULL, "1 replay past the point where it was cut short"},
    {"stream_waits_for_the_host", NULL, "1 launch site where no replay was possible"},
    {"kernel_uses_the_heap", NULL, "1 replay past the point where it was cut short"},
    {"byte_member_equals_the_fill", NULL, "2 kernels by replay"},
    {"sum_starts_from_fresh_memory", "uninitialized", "that were computed from a never-written",
     23},
    {"undefined_result_is_overwritten", NULL, "2 kernels by replay"},
    {"undefined_result_becomes_a_sentinel", NULL, "2 kernels by replay"},
    {"only_the_interior_overruns", "kernel-overflow", "of block (4,4,0)", 23},
    {"only_the_larger_block_overruns", "kernel-overflow", "thread (63,0,0)", 23},
    {"blocking_stream_follows_the_default_one", NULL, "2 kernels by replay"},
    {"only_a_cooperative_launch_has_a_grid", "kernel-overflow", "thread (0,0,0) of block", 23},
    {"launch_is_refused_at_first", "kernel-overflow", "thread (63,0,0)", 23},
    {"follows_a_kernel_with_pinned_memory", "kernel-overflow", "thread (63,0,0)", 23},
    {"fault_lies_behind_a_counter", "kernel-overflow", "thread (63,0,0)", 23},
    {"flag_is_raised_and_then_awaited", NULL, "order cannot be seen"},
    {"flag_is_awaited_and_then_raised", NULL, "order cannot be seen"},
};

TEST_CASES(a_replay_finds_faults_and_changes_nothing, NEEDS_HOOKS_AS_GPU, CUW_COUNT(scenarios)) {
    check_twins_at_mark(command(""), &scenarios[_i], "replays");
}

TEST_CASES(a_flag_also_orders_streams_on_the_cpu, NEEDS_HOOKS | HOST_BACKEND, 2) {
    const char *scenario =
        _i ? "flag_is_raised_and_then_awaited" : "flag_is_awaited_and_then_raised";
    check_twins(RUN "--cpu $BUILD/tests/replays", &(twins){scenario, NULL, "order cannot be seen"});
}

TEST_NEEDING(a_replay_prints_nothing, NEEDS_RUN) {
    outcome ran = shell("%s effects_happen_once | grep -c visit", command(""));
    ASSERT_HAS(ran.output, "\n1\n");
}

TEST_NEEDING(replay_can_be_turned_off, NEEDS_RUN) {
    outcome ran = shell("%s last_block_overruns", command("--replay=0"));
    ASSERT_STATUS(ran, 0);
    ASSERT_LACKS(ran.output, "by replay");
}

TEST_CASES(the_option_scales_the_number_of_replays, NEEDS_RUN, 2) {
    outcome ran = shell("%s overruns_in_step_256 ok", command(_i ? "--replay=3" : ""));
    ck_assert_int_eq(number_of(record_of(&ran, "summary", 0), "replays"), _i ? 6 : 2);
}

/* Its 128 call stacks get the replays of the first 32, the 64th and the 128th. */
TEST_NEEDING(recursive_host_code_does_not_replay_every_launch, NEEDS_RUN) {
    outcome ran = shell("%s host_code_recurs", command(""));
    ck_assert_int_eq(number_of(record_of(&ran, "summary", 0), "replays"), 34);
}

TEST_NEEDING(a_site_that_is_replayed_later_is_not_counted_as_left_out, NEEDS_RUN) {
    outcome ran = shell("%s site_is_put_off_only_once", command(""));
    ASSERT_HAS(ran.output, "1 kernel by replay");
    ASSERT_LACKS(ran.output, "launch site");
}

TEST_NEEDING(a_kernel_without_ptx_is_counted, NEEDS_RUN | GPU) {
    outcome ran = shell(
        "$NVCC -arch=native -L$CUDA_LIB tests/programs/kernels/replays.cu -o $WORK/app && " RUN
        "$WORK/app lacks_a_barrier ok");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "1 kernel without PTX to replay (add -gencode");
}
