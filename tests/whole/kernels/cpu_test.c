/* Whole programs under `--cpu`. On a GPU the correct ones run natively, which shows that they ask
 * for what a GPU gives. */
#include "whole/twins.h"

#define FEATURES RUN "--cpu $BUILD/tests/features"

static const twins features[] = {
    {"shuffle_from_two_branches"},
    {"groups_of_every_size"},
    {"grid_barrier", "cuda-error", "do not all fit on the device at once", 0},
    {"lock_among_all_threads"},
    {"waits_for_later_threads"},
    {"talks_with_the_host"},
    {"barrier_lacks_a_warp", "kernel-fault", "waits at barrier 1, which can never be passed", 3},
    {"mask_names_absent_lanes", "kernel-fault", "the lanes of mask 0xffffffff", 3},
    {"asynchronous_copies_and_barriers"},
    {"threads_drop_out_of_a_barrier", "kernel-race", "512-byte shared array \"sums\"", 23},
    {"barriers_are_awaited_in_every_way"},
    {"barrier_has_a_completion_function"},
    {"barrier_spans_the_device"},
    {"barrier_counts_copied_bytes"},
    {"pipelines_pass_batches_on"},
    {"order_of_blocks_shows", "kernel-overflow", "thread (24,0,0) of block (63,0,0) writes", 23},
    {"calls_of_every_kind", "kernel-fault", "thread (1,0,0) of block (0,0,0) calls 0x0", 3},
    {"variables_have_their_values"},
    {"assertion_fails", "kernel-fault",
     "(37,0,0) of block (0,0,0) fails the assertion `threadIdx.x < limit`", 23},
    {"device_frees_the_wrong_pointer", "invalid-free", "no live block of the device's malloc", 3},
    {"mathematics"},
    {"textures_over_linear_memory", "kernel-overflow", "just past the end of a 12-byte", 3},
    {"tensor_cores", "unsupported-call", "runs the instruction \"wmma.store.d", 3},
    {"kernels_have_their_limits", "cuda-error", "a block has 1 to 128 threads", 0},
    {"clocks_advance"},
    {"thrust_sorts_scans_and_reduces"},
    {"block_algorithms_of_cub"},
    {"barrier_is_missing", "kernel-race", "of the 384-byte shared array \"tile\" that thread", 23},
    {"tile_is_reused_too_soon", "kernel-race", "hint: put __syncthreads() between the two", 23},
    {"counter_is_cleared_beside_atomics", "kernel-race", "updates 4 bytes", 23},
    {"blocks_share_one_byte", "kernel-race", "block (1,0,0) writes 1 byte at offset 3 of", 23},
    {"arguments_are_one_array", "kernel-race", "with nothing to order the two", 23},
    {"lanes_store_different_values", "kernel-race", "ERROR: cuwarden: kernel-race: thread (1,0,0)",
     23},
    {"tile_barrier_is_too_narrow", "kernel-race", "safe only if their warp runs in step", 0},
    {"volatile_assumes_lockstep", "kernel-race", "put __syncwarp() between the two", 0},
    {"named_barrier_lacks_the_writer", "kernel-race", "thread (64,0,0) of block (0,0,0) writes",
     23},
    {"fence_is_missing", "kernel-race", "a flag needs __threadfence()", 23},
    {"fence_reaches_only_the_block", "kernel-race", "errors 1", 23},
    {"flag_is_set_before_the_data", "kernel-race", "block (1,0,0) reads 4 bytes at offset 0", 23},
    {"loop_around_a_swap"},
    {"race_between_two_grid_barriers", "kernel-race", "with nothing to order the two", 23},
    {"flag_is_reset_in_its_kernel", "kernel-race", "errors 1", 23},
    {"update_is_lost_within_a_warp", "kernel-race", "use an atomic operation", 23},
    {"another_thread_fences_before_the_flag", "kernel-race", "errors 1", 23},
    {"race_in_the_second_registered_piece", "kernel-race", "errors 1", 23},
    {"race_through_a_shifted_pointer", "kernel-race", "errors 1", 23},
    {"asynchronous_copy_replaces_a_store"},
    {"device_heap_is_reused"},
    {"collectives_of_large_tiles"},
    {"thrust_compacts_in_place"},
    {"multiplication_becomes_a_shift", "uninitialized", "were computed from", 23},
    {"maximum_hides_the_fill", "uninitialized",
     "download brings back 4 bytes, starting at offset 0, that were computed from a "
     "never-written part of an 8-byte",
     23},
    {"unset_value_is_copied_first", "uninitialized", "were computed from", 23},
    {"unset_pinned_value", "uninitialized", "gives the host a value that comes from", 23},
    {"result_is_replaced_after_its_download", "uninitialized", "were computed from", 23},
    {"atomic_sum_is_never_cleared", "uninitialized", "were computed from", 23},
    {"local_array_gives_an_index", "uninitialized",
     "takes an address from a value that comes from a never-written part of local memory", 23},
    {"shuffle_brings_an_unset_value", "uninitialized", "the 128-byte shared array \"slots\"", 23},
    {"one_bit_of_a_struct_is_unset", "uninitialized", "never-written part of an 8-byte", 23},
    {"device_heap_is_unset", "uninitialized", "never-written part of device memory", 23},
    {"unset_index_comes_before_its_fault", "uninitialized", "takes an address from", 23},
    {"branch_on_an_unset_value", "uninitialized", "errors 0, warnings 1", 0},
    {"unset_value_is_printed", "uninitialized", "prints a value that comes from", 0},
    {"uploaded_words_equal_the_fill"},
    {"volatile_data_crosses_warps", "kernel-race", "put __syncthreads() between", 23},
    {"volatile_data_decides_a_branch", "kernel-race", "256-byte shared array \"values\"", 23},
    {"volatile_data_is_compared_and_copied", "kernel-race", "put __syncthreads() between", 23},
    {"volatile_data_bounds_a_loop", "kernel-race", "no barrier orders different blocks", 23},
    {"volatile_flags_are_polled"},
    {"cache_hints_are_not_atomic", "kernel-race", "no barrier orders different blocks", 23},
    {"block_scope_meets_another_block", "kernel-race", "is only its own block", 23},
    {"counter_is_read_after_an_own_atomic", "kernel-race", "errors 1,", 23},
    {"free_bit_is_guessed", "kernel-race", "errors 1,", 23},
    {"result_is_read_after_an_own_swap", "kernel-race", "errors 1,", 23},
    {"plain_test_before_a_swap"},
    {"lock_has_no_fence_after_it", "kernel-race", "after it is taken", 23},
    {"slot_is_claimed_once"},
    {"narrow_atomic_meets_a_store", "kernel-race", "writes 1 byte at offset 0", 23},
    {"copy_is_not_awaited", "kernel-race", "that nothing has waited for", 23},
    {"barrier_precedes_the_wait", "kernel-race", "shared array \"stages\"", 23},
    {"bulk_copy_is_not_awaited", "kernel-race", "that nothing has waited for", 23},
    {"read_only_cache_follows_a_write", "kernel-race", "may still hold the old value", 23},
    {"race_within_and_between_blocks", "kernel-race", "no barrier orders different blocks", 23},
    {"callee_leaves_a_shared_array", "kernel-overflow",
     "4 bytes before the start of the 128-byte shared array \"second\"", 23},
    {"atomic_leaves_a_shared_array", "kernel-overflow",
     "just past the end of the 128-byte shared array \"second\"", 23},
    {"heap_block_is_freed_in_the_loop", "use-after-free", "2 such accesses", 23},
    {"heap_block_is_too_short", "kernel-overflow", "just past the end of its 512 bytes", 23},
    {"defined_array_gets_an_unset_value", "uninitialized", "errors 0", 0},
    {"defined_tile_gets_an_unset_value", "uninitialized", "errors 0", 0},
    {"defined_local_gets_an_unset_value", "uninitialized", "errors 0", 0},
    {"callee_refills_a_tile", "kernel-race", "512-byte shared array \"tile\"", 23},
    {"loaded_pointer_leads_to_the_output", "kernel-race", "no barrier orders different blocks", 23},
    {"one_of_many_rows_is_overrun", "kernel-overflow", "1 such access", 23},
    {"block_reads_its_own_float_sum"},
};

TEST_CASES(kernels_give_right_results_and_faults_their_lines, NEEDS_RUN | HOST_BACKEND,
           2 * CUW_COUNT(features)) {
    twins pair = features[_i / 2];
    pair.text = pair.text ? pair.text : "kernels ran on the CPU";
    check_twins_at_mark(_i % 2 ? FEATURES "-debug" : FEATURES, &pair, "features_*");
}

/* A GPU may run the blocks in any order, so only the CPU gives this result. */
TEST_NEEDING(blocks_update_the_shadow_in_their_order, NEEDS_RUN | HOST_BACKEND) {
    check_twins(FEATURES, &(twins){"last_exchange_replaces_an_undefined_value", NULL, "errors 0"});
}

TEST_CASES(a_gpu_gives_the_same_results, NEEDS_RUN | GPU, CUW_COUNT(features)) {
    outcome ran = shell("$BUILD/tests/features %s ok", features[_i].scenario);
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(printf_is_as_on_a_gpu, NEEDS_RUN) {
#define LINE "| 2.50|ab  |-1099511627776|z|0xff|%|xy|  7|1.000000e-300|(null)\n"
    outcome ran = shell("%s output_comes_at_the_wait 2>/dev/null",
                        test_on_gpu() ? "$BUILD/tests/features" : FEATURES);
    ck_assert_str_eq(ran.output, "before\n-1" LINE "0" LINE "after\n");
}

TEST_NEEDING(any_number_of_cores_gives_the_same_results_and_findings, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("run() { $1 " FEATURES " order_of_blocks_shows 2>&1 | grep -v '; checked ' | "
              "sed 's/==[0-9]*==//; s/at 0x[0-9a-f]*//'; }; "
              "run \"taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')\" >$WORK/one; grep "
              "-q 'such accesses' $WORK/one && "
              "for i in 1 2 3 4 5; do run | cmp - $WORK/one || exit; done");
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(atomics_of_several_kinds_keep_the_order_of_the_blocks, NEEDS_RUN | HOST_BACKEND) {
    check_twins(FEATURES, &(twins){"atomics_of_several_kinds", NULL, "errors 0"});
}

TEST_NEEDING(float_sums_keep_their_order_on_several_cores, NEEDS_RUN | HOST_BACKEND) {
    check_twins(FEATURES,
                &(twins){"float_sums_are_made_in_the_order_of_the_threads", NULL, "errors 0"});
}

TEST_NEEDING(an_unset_index_is_reported_before_the_access_that_it_leads_to,
             NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell(FEATURES " unset_index_comes_before_its_fault");
    const char *cause = strstr(ran.output, "takes an address from");
    ck_assert_msg(cause && strstr(cause, "past the end of a 4-byte"), "%.3000s", ran.output);
}

static const twins partly_checked[] = {
    {"collectives_of_large_tiles", NULL, "inside CUB, Thrust, Kokkos or cooperative groups"},
    {"cub_exchanges_a_partial_tile", NULL, "of unwritten scratch memory by library code"},
    {"store_through_a_shifted_pointer", NULL, "1 launch with a store outside the block"},
    {"lock_among_all_threads", NULL, "with flags or partial barriers"}};

TEST_CASES(what_is_left_out_is_counted, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(partly_checked)) {
    check_twins(FEATURES, &partly_checked[_i]);
}

static const char *const turned_off[][2] = {{"--off=kernel-race", "barrier_is_missing"},
                                            {"--races=off", "barrier_is_missing"},
                                            {"--off=uninitialized", "maximum_hides_the_fill"},
                                            {"--fill=0", "maximum_hides_the_fill"}};

TEST_CASES(a_check_can_be_turned_off, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(turned_off)) {
    outcome ran =
        shell(RUN "--cpu %s $BUILD/tests/features %s", turned_off[_i][0], turned_off[_i][1]);
    ASSERT_HAS(ran.output, "errors 0, warnings 0");
}

TEST_NEEDING(memory_follows_what_kernels_touch, NEEDS_RUN | HOST_BACKEND) {
    check_twins(FEATURES, &(twins){"memory_follows_what_is_touched", NULL, "errors 0"});
}

TEST_NEEDING(a_long_run_shows_progress_on_a_terminal_and_can_be_interrupted,
             NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("touch $WORK/screen; (until grep -q 'on the CPU' $WORK/screen; do sleep 0.1; done; "
              "printf '\\003') | "
              "script -qfec \"exec env --default-signal " FEATURES " never_ends\" $WORK/screen");
    ASSERT_STATUS(ran, 130);
    ASSERT_HAS(ran.output, "on the CPU: launch 1 is 0% done, in spin(");
}

#define PLAIN_NVCC "$NVCC -Wno-deprecated-gpu-targets -L$CUDA_LIB -Xlinker -rpath,$CUDA_LIB "
#define NVCC PLAIN_NVCC "-lineinfo "
#define LINKED "tests/programs/api/linked.cu "

TEST_NEEDING(separately_compiled_units_are_linked, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell(NVCC "-dc -DSECOND " LINKED "-o $WORK/second.o && " NVCC
                   "-rdc=true -cudart shared " LINKED "$WORK/second.o -o $WORK/app && " RUN
                   "--cpu $WORK/app && echo right && " RUN "--cpu $WORK/app beyond");
    ASSERT_HAS(ran.output, "errors 0, warnings 0;");
    ASSERT_HAS(ran.output, "kernels ran on the CPU\nright\n");
    ASSERT_HAS(ran.output, "reads 4 bytes just past the end of");
    ASSERT_HAS(ran.output, "#1 apply(int const*, int) ");
}

static const char *const lookalikes[][2] = {{"cooperative_groups_demo.cu", "-lineinfo"},
                                            {"cooperative_groups_demo.cu", "-G"},
                                            {"cub/block/demo.cu", "-lineinfo"},
                                            {"cub/block/demo.cu", "-G"}};

TEST_CASES(the_name_of_a_file_turns_off_no_check, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(lookalikes)) {
    outcome ran = shell(
        "cd $WORK; mkdir -p cub/block; echo '__global__ void k(int *p) { __shared__ int s[32]; "
        "s[threadIdx.x] = 1; p[threadIdx.x] = s[threadIdx.x ^ 1]; } int main() { int *p; "
        "cudaMalloc(&p, 128); k<<<1, 32>>>(p); cudaFree(p); }' >%1$s && $NVCC -w -L$CUDA_LIB "
        "-Xlinker -rpath,$CUDA_LIB -cudart shared %2$s $PWD/%1$s && " RUN "--cpu ./a.out",
        lookalikes[_i][0], lookalikes[_i][1]);
    ASSERT_HAS(ran.output, "safe only if their warp runs in step");
}

/* Each line races with itself in the other block. */
TEST_NEEDING(races_beyond_the_limit_are_counted, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell(
        "cd $WORK; (echo '__global__ void k(volatile int *p) {'; for i in $(seq 5000); do "
        "echo \"p[$i] = blockIdx.x;\"; done; echo '} int main() { int *p; cudaMalloc(&p, 30000); "
        "k<<<2, 1>>>(p); cudaFree(p); }') >app.cu && " NVCC
        "-cudart shared -arch=compute_90 -code=compute_90 app.cu && " RUN
        "--cpu --max-reports=1 ./a.out");
    ASSERT_HAS(ran.output, "errors 4096,");
    ASSERT_HAS(ran.output, "not checked: 1 launch for races beyond those reported");
}

static const char *const unfit[][2] = {{"", "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared"},
                                       {"-cudart shared -gencode arch=compute_90,code=sm_90",
                                        "-gencode arch=compute_90,code=compute_90"}};

TEST_CASES(a_build_that_cannot_run_is_told_its_flag, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(unfit)) {
    outcome ran = shell(
        "echo '__global__ void k() {} int main() { k<<<1, 1>>>(); }' >$WORK/app.cu && " PLAIN_NVCC
        "%s $WORK/app.cu -o $WORK/app && " RUN "--cpu $WORK/app",
        unfit[_i][0]);
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "unsupported-call");
    ASSERT_HAS(ran.output, unfit[_i][1]);
}

TEST_CASES(reports_say_that_kernels_ran_on_the_cpu, NEEDS_RUN | HOST_BACKEND, 3) {
    outcome ran = shell(
        FEATURES " mathematics >/dev/null 2>&1; $BUILD/bin/cuwarden report $WORK/logs --format %s",
        _i == 2 ? "html"
        : _i    ? "sarif"
                : "text");
    ASSERT_HAS(ran.output, "kernels ran on the CPU in 1 process");
    ASSERT_LACKS(ran.output, "did not run");
}

TEST_NEEDING(the_demo_finds_a_kernels_overrun, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("docs/examples/demo $BUILD/examples/heat $BUILD/bin/cuwarden $BUILD/examples/smooth");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "cell 10 is now 100.667");
}

TEST_CASES(cpu_is_a_mode_of_its_own, 0, 2) {
    outcome ran = shell(RUN "--cpu --%s true", _i ? "dry" : "exact");
    ASSERT_STATUS(ran, 2);
    ASSERT_HAS(ran.output, "--cpu cannot be used with");
}
