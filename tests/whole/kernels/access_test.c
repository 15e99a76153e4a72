/* The checks of every access in a kernel. */
#include "device/core_dump.h"
#include "whole/twins.h"

static const twins faults[] = {
    {"read_past_the_end", "kernel-overflow",
     "thread (31,0,0) of block (1,0,0) reads 4 bytes just past the end of a 256-byte device", 23},
    {"read_before_the_start", "kernel-overflow", "3 such accesses in this launch", 23},
    {"write_into_another_block", "kernel-overflow", "was carried out, at offset 20 of", 23},
    {"a_million_threads", "kernel-overflow", "1048576 such accesses in this launch", 23},
    {"two_faults_in_one_run", "kernel-overflow", "errors 2", 23},
    {"inlined_frames", "kernel-overflow",
     "#1 spread(double*, int) tests/programs/kernels/accesses.cu", 23},
    {"atomic_past_the_end", "kernel-overflow", "updates 4 bytes just past the end", 23},
    {"pinned_past_the_end", "kernel-overflow", "pinned block", 23},
    {"misaligned_vector", "kernel-fault", "which is not aligned to 16 bytes", 23},
    {"vector_across_the_end", "kernel-overflow", "at offset 112, across the end of", 23},
    {"shared_array", "kernel-overflow", "the 128-byte shared array \"left\"", 23},
    {"dynamic_shared", "kernel-overflow", "its 124 bytes of dynamic shared memory", 23},
    {"local_array", "kernel-overflow", "bytes of local memory", 23},
    {"constant_array", "kernel-overflow", "the 20-byte constant array \"weights\"", 23},
    {"device_variable", "kernel-overflow", "the 20-byte device variable \"totals\"", 23},
    {"member_of_a_struct", "kernel-overflow", "the pointer is at offset 16 of argument 1", 23},
    {"host_member", "kernel-fault", "which is host memory", 23},
    {"captured_by_a_lambda", "kernel-overflow", "writes 4 bytes just past the end", 23},
    {"loaded_pointer", "kernel-overflow", "of block (1,0,0) writes 4 bytes just past", 23},
    {"stale_loaded_pointer", "use-after-free", "after it was freed", 23},
    {"called_function", "kernel-overflow", "#0 put(int*, int)", 23},
    {"called_indirectly", "kernel-overflow", "#0 put(int*, int)", 23},
    {"asynchronous_copy", "kernel-overflow", "reads 4 bytes just past the end", 23},
    {"kernel_of_a_graph", "kernel-overflow", "1 such access in this node of a graph", 23},
    {"graph_outlives_its_block", "use-after-free", "after it was freed", 23},
    {"null_pointer", "kernel-fault", "which belongs to no block", 23},
    {"far_write_into_a_freed_block", "kernel-overflow", "the pointer is argument 1", 23},
};

static const char *const correct_idioms[] = {"arrays_that_start_anywhere",
                                             "end_pointer",
                                             "swapped_pointers",
                                             "difference_of_pointers",
                                             "linked_list",
                                             "device_heap_and_printf",
                                             "generic_addresses",
                                             "launches_at_their_limits",
                                             "cooperative_launch_at_full_occupancy",
                                             "graph_updates",
                                             "blocks_come_and_go_in_streams",
                                             "kernels_after_a_reset",
                                             "reset_with_no_blocks",
                                             "early_return_before_a_barrier",
                                             "deep_recursion",
                                             "atomics_on_two_bytes",
                                             "packed_pointer",
                                             "graphs_beside_a_free"};

/* The same cases give the same words under --cpu and under --exact. */
static const char *program(bool is_exact, bool is_debug) {
    if (test_on_gpu())
        return is_debug ? RUN "--exact $BUILD/tests/accesses-debug"
                        : RUN "--exact $BUILD/tests/accesses";
    if (is_exact)
        return as_gpu_command("", "exact=1", is_debug ? "accesses-debug" : "accesses-shared");
    return is_debug ? RUN "--cpu $BUILD/tests/accesses-debug"
                    : RUN "--cpu $BUILD/tests/accesses-shared";
}

static long marked_line(const char *scenario) {
    char *place = marked_place(scenario, "accesses");
    long line = strtol(strrchr(place, ':') + 1, NULL, 10);
    free(place);
    return line;
}

static void check_fault(twins pair, bool is_exact, bool is_debug) {
    long line = marked_line(pair.scenario);
    pair.text = is_debug ? "" : pair.text; /* -G makes other accesses, in other functions */
    outcome ran = check_twins(program(is_exact, is_debug), &pair);
    json_t *frames =
               json_object_get(json_object_get(finding_of(&ran, pair.kind), "stacks"), "device"),
           *frame;
    size_t i;
    bool named = false;
    json_array_foreach(frames, i, frame) named |= number_of(frame, "line") == line;
    ck_assert_msg(named || (is_exact && is_debug && json_array_size(frames) > 1),
                  "not at line %ld: %.3000s", line, ran.output);
}

TEST_CASES(a_wrong_access_is_found_on_the_cpu, NEEDS_RUN | HOST_BACKEND, 2 * CUW_COUNT(faults)) {
    check_fault(faults[_i / 2], false, _i % 2);
}

TEST_CASES(a_wrong_access_is_found_by_its_own_check, NEEDS_HOOKS_AS_GPU, 2 * CUW_COUNT(faults)) {
    check_fault(faults[_i / 2], true, _i % 2);
}

TEST_CASES(a_correct_kernel_is_left_alone_on_the_cpu, NEEDS_RUN | HOST_BACKEND,
           2 * CUW_COUNT(correct_idioms)) {
    check_twins(program(false, _i % 2),
                &(twins){correct_idioms[_i / 2], NULL, "kernels ran on the CPU"});
}

TEST_CASES(a_correct_kernel_passes_its_own_checks, NEEDS_RUN, 2 * CUW_COUNT(correct_idioms)) {
    check_twins(program(true, _i % 2), &(twins){correct_idioms[_i / 2], NULL, " in every access"});
}

/* The two modes give shared memory different addresses, so the comparison leaves addresses out. */
static const char *seeded_transcript(const char *command, int seed) {
    outcome ran = shell("%s %d 2>$WORK/stderr | sed 's/0x[0-9a-f]*//'", command, seed);
    ASSERT_HAS(ran.output, "which is not aligned");
    ASSERT_HAS(ran.output, "before the start of");
    ASSERT_HAS(ran.output, "just past the end of the 96-byte shared array");
    ASSERT_HAS(ran.output, "after it was freed");
    return ran.output;
}

TEST_CASES(both_modes_judge_seeded_accesses_alike, NEEDS_HOOKS_AS_GPU | HOST_BACKEND, 4) {
    const char *on_cpu = seeded_transcript(RUN "--cpu $BUILD/tests/seeded_accesses", _i),
               *exact = seeded_transcript(as_gpu_command("", "exact=1", "seeded_accesses"), _i);
    size_t same = 0;
    while (on_cpu[same] && on_cpu[same] == exact[same])
        same++;
    size_t shown = same < 200 ? 0 : same - 200;
    ck_assert_msg(on_cpu[same] == exact[same], "--cpu: %.400s\n--exact: %.400s", on_cpu + shown,
                  exact + shown);
}

TEST_CASES(checks_change_no_rounding, NEEDS_RUN | GPU, 2) {
    outcome ran = shell("p=$BUILD/tests/accesses%s; $p rounding >$WORK/native && " RUN
                        "--exact $p rounding | cmp - $WORK/native",
                        _i ? "-debug" : "");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, " 1 kernel in every access");
}

TEST_NEEDING(kernels_are_picked_by_name, NEEDS_RUN | GPU) {
    outcome ran =
        shell(RUN "--exact --exact-only='shift*' $BUILD/tests/accesses two_faults_in_one_run");
    ASSERT_HAS(ran.output, "#0 shift(");
    ASSERT_HAS(ran.output, ": 1 kernel left out by name");
    ran = shell(RUN "--exact --exact-skip=shift $BUILD/tests/accesses read_past_the_end");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "--exact could check no kernel");
}

TEST_NEEDING(a_program_without_ptx_is_told_the_flag, NEEDS_RUN | GPU) {
    outcome ran =
        shell("$NVCC -arch=native --extended-lambda -L$CUDA_LIB tests/programs/kernels/accesses.cu "
              "-o $WORK/app && " RUN "--exact $WORK/app read_past_the_end ok");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "-gencode arch=compute_");
    ASSERT_HAS(ran.output, ": 1 kernel without usable PTX");
}

TEST_NEEDING(the_libraries_of_nvidia_are_left_alone, NEEDS_RUN | GPU | MATH_LIBRARIES) {
    outcome ran = shell(RUN "--exact $BUILD/tests/libraries routine_is_outside_the_table");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, " of NVIDIA's libraries");
}

static const twins_with other_levels[] = {
    {"",
     {"far_write_into_a_freed_block", "use-after-free", "an index ran far past another block", 23}},
    {"", {"atomic_past_the_end", "kernel-overflow", "--exact names the line", 23}},
    {"",
     {"host_member", "kernel-fault", "; the member at offset 8 of argument 1 is HOST MEMORY", 23},
     "offset 0 of argument"},
    {"",
     {"blocks_left_by_a_fault", "kernel-fault", ": 20 blocks left live by a kernel fault", 23},
     "cuwarden: leak"},
    {"--fence", {"misaligned_vector", "kernel-fault", "(CUDA status 716)", 3}},
    {"--fence", {"misaligned_vector", "kernel-fault", "at offset 8 of a 160-byte device block", 3}},
    {"--fence --fence-align=4",
     {"atomic_past_the_end", "kernel-fault", "thread (10,0,0); the address is", 3}},
};

static const char *accesses_with(const char *flags) {
    static char command[256];
    snprintf(command, sizeof command, RUN "%s $BUILD/tests/accesses", flags);
    return command;
}

TEST_CASES(the_other_levels_say_what_they_know, NEEDS_RUN | GPU, CUW_COUNT(other_levels)) {
    check_twins_with(accesses_with, &other_levels[_i]);
}

static const char *const exit_handlers[][3] = {{"libcudadebugger.so.1", "1", ""},
                                               {"libcudadebugger.so.1", NULL, "the handler ran\n"},
                                               {"libother.so", "1", "the handler ran\n"}};

TEST_CASES(only_the_dump_writer_loses_its_exit_handlers, NEEDS_RUN | HOST_BACKEND,
           CUW_COUNT(exit_handlers)) {
    const char *const *row = exit_handlers[_i];
    outcome ran = shell("$CC -fPIC -shared tests/programs/api/exit_handler.c -o $WORK/%s && " RUN
                        "--dry sh -c 'LD_PRELOAD=$LD_PRELOAD:$WORK/%s %s exec true' 2>/dev/null",
                        row[0], row[0], row[1] ? CUW_DUMPS_VARIABLE "=1" : "");
    ck_assert_str_eq(ran.output, row[2]);
}

TEST(exact_checks_need_kernels_that_run) {
    outcome ran = shell(RUN "--exact --dry true");
    ASSERT_STATUS(ran, 2);
    ASSERT_HAS(ran.output, "--exact needs a GPU");
}
