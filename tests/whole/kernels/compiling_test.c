/* --exact compiles a large module's kernels only when the program first uses them. */
#include "whole/twins.h"

enum { ALL_KERNELS = 104, KERNELS_IN_A_PART = 16, KERNELS_WITH_STATE = 4 };

static const char *command(const char *flags) {
    static char text[512];
    if (!test_on_gpu())
        return as_gpu_command(flags, "exact=1", "many_kernels");
    snprintf(text, sizeof text, RUN "--exact %s $BUILD/tests/many_kernels", flags);
    return text;
}

static long long count_of(const outcome *ran, const char *key) {
    return number_of(record_of(ran, "summary", 0), key);
}

TEST_NEEDING(unused_kernels_are_not_compiled, NEEDS_HOOKS_AS_GPU) {
    outcome ran = shell("%s one_of_many ok", command(""));
    ASSERT_STATUS(ran, 0);
    ck_assert_int_eq(count_of(&ran, "compiled_kernels"),
                     KERNELS_WITH_STATE + 2 * KERNELS_IN_A_PART);
    ASSERT_HAS(ran.output, "1 kernel in every access, 1 kernel by replay");
}

TEST_NEEDING(each_used_kernel_is_compiled_once_and_checked, NEEDS_HOOKS_AS_GPU) {
    outcome ran = shell("%s all_of_many ok", command("--replay=0"));
    ASSERT_STATUS(ran, 0);
    ck_assert_int_eq(count_of(&ran, "compiled_kernels"), ALL_KERNELS);
    ASSERT_HAS(ran.output, "100 kernels in every access");
}

TEST_NEEDING(eager_loading_compiles_every_kernel_at_once, NEEDS_HOOKS_AS_GPU) {
    outcome ran = shell("CUDA_MODULE_LOADING=EAGER %s one_of_many ok", command(""));
    ASSERT_STATUS(ran, 0);
    ck_assert_int_eq(count_of(&ran, "compiled_kernels"), ALL_KERNELS);
}

static const char *const overruns[] = {"one_of_many", "first_launch_in_a_capture",
                                       "launch_after_a_reset", "found_through_the_module"};

TEST_CASES(a_kernel_that_is_compiled_late_is_checked, NEEDS_HOOKS_AS_GPU, CUW_COUNT(overruns)) {
    char *place = marked_place("fill", "many_kernels");
    check_twins(command("--replay=0"), &(twins){overruns[_i], "kernel-overflow", place, 23});
    free(place);
}

TEST_NEEDING(a_function_that_is_compiled_late_is_replayed, NEEDS_HOOKS_AS_GPU) {
    check_twins(command(""), &(twins){"found_through_the_module", NULL, "1 kernel by replay"});
}

static const char *const sharing[] = {"kernels_share_variables", "kernels_share_function_pointers",
                                      "first_launches_in_two_threads"};

TEST_CASES(a_divided_module_behaves_as_a_whole, NEEDS_HOOKS_AS_GPU, CUW_COUNT(sharing)) {
    outcome ran = check_twins(command(""), &(twins){sharing[_i], NULL, " in every access"});
    ASSERT_LACKS(ran.output, "without usable PTX");
}

static const twins of_libraries[] = {
    {"library_lists_its_own_kernels", NULL, "errors 0"},
    {"library_is_loaded_again", "kernel-overflow", "thread (40,0,0)", 23}};

TEST_CASES(a_divided_library_behaves_as_a_whole, NEEDS_HOOKS_AS_GPU, CUW_COUNT(of_libraries)) {
    char with_image[1024];
    snprintf(with_image, sizeof with_image, "IMAGE=$BUILD/tests/many_kernels.fatbin %s",
             command("--replay=0"));
    check_twins(with_image, &of_libraries[_i]);
}

TEST_NEEDING(a_module_keeps_its_context, NEEDS_HOOKS_AS_GPU | HOST_BACKEND) {
    check_twins(command("--replay=0"), &(twins){"module_is_asked_from_another_context",
                                                "kernel-overflow", "thread (40,0,0)", 23});
}

TEST_NEEDING(a_refused_part_runs_unchecked_and_is_counted, NEEDS_HOOKS_AS_GPU) {
    outcome ran =
        shell("export IMAGE=$WORK/image; $NVCC -arch=sm_90 -ptx -DCLASHES "
              "tests/programs/kernels/many_kernels.cu -o $IMAGE && %s library_is_loaded_again ok",
              command(""));
    ASSERT_HAS(ran.output, "16 kernels, such as _Z4fillILi");
    ASSERT_HAS(ran.output, "1 kernel without usable PTX");
    ASSERT_LACKS(ran.output, "is false");
    ck_assert_int_eq(count_of(&ran, "launches"), 2);
}
