/* The line where a NaN or an infinity is born, and the other results that PTX leaves undefined. */
#include "whole/twins.h"

#define ON_CPU (NEEDS_HOOKS | HOST_BACKEND)

static const char *on_cpu(const char *flags, bool is_debug) {
    static char command[256];
    snprintf(command, sizeof command, RUN "--cpu --host-capacity=16G %s $BUILD/tests/births%s",
             flags, is_debug ? "-debug" : "");
    return command;
}

static const char *on_gpu(const char *flags, bool is_exact) {
    static char command[256];
    snprintf(command, sizeof command, RUN "%s %s $BUILD/tests/births", flags,
             is_exact ? "--exact" : "");
    return test_on_gpu() ? command : as_gpu_command(flags, is_exact ? "exact=1" : "", "births");
}

static const twins scenarios[] = {
    {"root_of_a_negative_number", "not-finite",
     "thread (8,0,0) of block (3,0,0) makes a NaN from sqrt(-0.5)", 0},
    {"nan_reaches_a_comparison", "not-finite",
     "it reached a comparison in an 8-byte device block, first at element 1", 23},
    {"nan_reaches_a_comparison", "mismatch",
     "thread (1,0,0) of block (0,0,0) made a NaN from sqrt(-1)", 23},
    {"nan_reaches_pinned_memory", "not-finite", "it was stored in a 3000-byte pinned block", 0},
    {"infinity_is_printed", "not-finite", "it was printed", 0},
    {"nan_passes_through_a_reduction", "not-finite",
     "thread (37,0,0) of block (0,0,0) makes a NaN from 0 / 0", 0},
    {"atomic_sum_overflows", "not-finite", "an infinity from the atomic sum 3e+38 + 1e+38", 0},
    {"half_overflows", "not-finite", "first at element 3", 0},
    {"double_does_not_fit_a_float", "not-finite", "the conversion of 1e+300 to a float", 0},
    {"only_one_of_two_nans_is_kept", "not-finite", "in launch 2 of that kernel", 0},
    {"nan_follows_many_discarded_ones", "not-finite", "in launch 7 of that kernel", 0},
    {"two_nans_meet", "not-finite", "thread (20,0,0) of block (0,0,0) makes a NaN from sqrt(-4)",
     0},
    {"one_nan_of_a_warp_is_kept", "not-finite",
     "thread (20,0,0) of block (0,0,0) makes a NaN from 0 / 0", 0},
    {"step_is_found_with_integers", "not-finite", "an infinity from 1 / 0", 0},
    {"own_constants_reach_the_host", NULL, "warnings 0"},
    {"uploaded_markers_pass_through", NULL, "warnings 0"},
    {"nans_are_tested_clamped_and_overwritten", NULL, "warnings 0"},
    {"integer_is_divided_by_zero", "uninitialized",
     "the undefined result of an integer division by zero", 0},
    {"signed_index_wraps", "kernel-overflow", "an int has overflowed to a negative number", 23},
};

/* A replay finds these too. */
static const twins within_a_launch[] = {
    {"shuffle_leaves_its_mask", "uninitialized",
     "takes an address from a value that comes from the undefined result of a shuffle from a lane "
     "outside its mask",
     0},
    {"lane_votes_outside_its_mask", "divergent-barrier",
     "mask 0x0000ffff leaves out its own lane, 16", 23},
    {"warps_meet_at_different_barriers", "divergent-barrier",
     "thread (32,0,0) of block (0,0,0) waits at a different __syncthreads() than thread (0,0,0)",
     23},
    {"unsigned_index_wraps", "kernel-overflow", "-1 has become 4294967295 as an unsigned int", 23},
};

TEST_CASES(the_cpu_names_the_instruction, ON_CPU, 2 * CUW_COUNT(scenarios)) {
    check_twins_at_mark(on_cpu("", _i % 2), &scenarios[_i / 2], "births");
}

TEST_CASES(the_cpu_finds_misused_warps, ON_CPU, 2 * CUW_COUNT(within_a_launch)) {
    check_twins_at_mark(on_cpu("", _i % 2), &within_a_launch[_i / 2], "births");
}

/* The faults of the second and the last could hang a GPU or end its context. */
TEST_CASES(a_replay_finds_misused_warps, NEEDS_HOOKS_AS_GPU, 2) {
    check_twins_at_mark(on_gpu("", false), &within_a_launch[2 * (size_t)_i], "births");
}

TEST_NEEDING(a_spreading_nan_is_one_finding_with_its_first_launch, ON_CPU) {
    outcome ran = shell("%s root_of_a_negative_number", on_cpu("", false));
    ASSERT_HAS(ran.output, "in launch 7 of that kernel");
    ASSERT_HAS(ran.output, "it reached the host in a 2048-byte device block, first at element 195");
    ASSERT_HAS(ran.output, "errors 0, warnings 1");
}

TEST_CASES(a_birth_in_a_math_function_is_summarised_at_its_call, ON_CPU, 2) {
    char *place = marked_place("two_nans_meet", "births"), summary[256];
    snprintf(summary, sizeof summary, "SUMMARY: cuwarden: not-finite %s in ", place);
    free(place);
    outcome ran = shell("%s two_nans_meet", on_cpu("", _i));
    ASSERT_HAS(ran.output, summary);
    ASSERT_LACKS(ran.output, "-lineinfo");
}

TEST_CASES(a_failed_program_is_told_of_the_nans_on_its_device, ON_CPU, 2) {
    char command[512];
    snprintf(command, sizeof command, "ENDING=%s %s", _i ? "abort" : "exit",
             on_cpu("--leaks=0", false));
    check_twins(
        command,
        &(twins){"nan_makes_the_program_fail", "not-finite",
                 "when the program failed, it was in an 8-byte device block, first at element 1\n",
                 _i ? 128 + 6 : 1});
}

enum { MATH_CASES = 28, PASSING_CASES = 12 };

TEST_CASES(math_functions_give_birth, ON_CPU, 2 * MATH_CASES) {
    char command[512];
    snprintf(command, sizeof command, "MATH_CASE=%d %s", _i / 2, on_cpu("", _i % 2));
    check_twins(command, &(twins){"math_function_leaves_its_range", "not-finite", "warnings 1", 0});
}

TEST_CASES(math_functions_keep_the_origin_of_an_argument, ON_CPU, 2 * PASSING_CASES) {
    char command[512];
    snprintf(command, sizeof command, "MATH_CASE=%d %s", _i / 2, on_cpu("", _i % 2));
    check_twins_at_mark(
        command, &(twins){"value_passes_through_a_math_function", "not-finite", "warnings 1", 0},
        "births");
}

TEST_NEEDING(a_nan_from_the_fill_stays_uninitialized, ON_CPU) {
    outcome ran = check_twins(on_cpu("", false), &(twins){"nan_comes_from_the_fill",
                                                          "uninitialized", "never-written", 23});
    ASSERT_LACKS(ran.output, "not-finite");
}

TEST_CASES(births_are_followed_without_the_other_checks, ON_CPU, 2) {
    check_twins(on_cpu(_i ? "--fill=0" : "--off=uninitialized --races=off", false), &scenarios[5]);
}

TEST_NEEDING(the_check_can_be_turned_off, ON_CPU) {
    outcome ran = shell("%s root_of_a_negative_number", on_cpu("--off=not-finite", false));
    ASSERT_HAS(ran.output, "errors 0, warnings 0;");
}

TEST_NEEDING(exact_names_the_first_store, NEEDS_HOOKS_AS_GPU) {
    int steps = test_on_gpu() ? 100000 : 40;
    char command[640], launch[64];
    snprintf(command, sizeof command, "STEPS=%d %s", steps, on_gpu("--warn-nan", true));
    snprintf(launch, sizeof launch, "in launch %d of that kernel", steps);
    const twins pair = {"nan_is_stored_in_a_late_step", "not-finite",
                        "thread (9,0,0) of block (24,0,0) stores a NaN at element 1555 of", 0};
    check_twins_at_mark(command, &pair, "births");
    outcome ran = shell("%s %s", command, pair.scenario);
    ASSERT_HAS(ran.output, launch);
    ck_assert_ptr_null(record_of(&ran, "finding", 1));
}

TEST_CASES(exact_tests_each_type_of_float, NEEDS_HOOKS_AS_GPU, 3) {
    static const twins stores[] = {
        {"half_overflows", "not-finite", "stores an infinity at element 3", 0},
        {"nan_passes_through_a_reduction", "not-finite", "stores a NaN at element 0", 0},
        {"double_does_not_fit_a_float", "not-finite", "stores an infinity at element 0", 0}};
    check_twins(on_gpu("--warn-nan --replay=0", true), &stores[_i]);
}

TEST_NEEDING(a_replay_names_a_birth_if_asked, NEEDS_HOOKS_AS_GPU) {
    const twins pair = {"double_nans_are_downloaded", "not-finite", "makes a NaN from sqrt(-1)", 0};
    outcome ran = check_twins(on_gpu("--warn-nan", false), &pair);
    ASSERT_HAS(ran.output, "download brings back 512 bytes of double NaN");
    ran = shell("%s %s", on_gpu("", false), pair.scenario);
    ASSERT_HAS(ran.output, "errors 0, warnings 0;");
}
