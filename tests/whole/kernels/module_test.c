/* Kernels that a program loads through the driver get every check. */
#include "whole/twins.h"

#define KERNEL "tests/programs/kernels/loaded_kernel.cu"

static const struct {
    const char *scenario, *flags;
} loads[] = {{"from_a_file", "-ptx"},
             {"from_memory", "-ptx"},
             {"from_memory", "-fatbin"},
             {"from_a_library", "-ptx"},
             {"from_a_library", "-fatbin"}};

/* The other image has the same code, but its kernel has another name. */
static void check_overrun(const char *scenario, const char *flags, const char *mode) {
    char command[512], *place = marked_place("fill", "loaded_kernel");
    snprintf(command, sizeof command,
             "export IMAGE=$WORK/image OTHER_IMAGE=$WORK/other; "
             "$NVCC -arch=sm_90 -lineinfo %s " KERNEL " -o $IMAGE && "
             "$NVCC -arch=sm_90 -ptx -rdc=true -Dfill=spare " KERNEL " -o $OTHER_IMAGE && " RUN
             "%s $BUILD/tests/modules",
             flags, mode);
    check_twins(command, &(twins){scenario, "kernel-overflow", place, 23});
    free(place);
}

TEST_CASES(a_loaded_kernel_is_checked, NEEDS_HOOKS, CUW_COUNT(loads)) {
    check_overrun(loads[_i].scenario, loads[_i].flags, test_on_gpu() ? "--exact" : "--cpu");
}

TEST_NEEDING(kernels_of_one_name_in_two_modules_are_both_replayed, NEEDS_HOOKS_AS_GPU) {
    outcome ran =
        shell("export IMAGE=$WORK/image OTHER_IMAGE=$WORK/other; "
              "$NVCC -arch=sm_90 -ptx -lineinfo " KERNEL " -o $IMAGE && "
              "$NVCC -arch=sm_90 -ptx " KERNEL " -o $OTHER_IMAGE && %s after_a_namesake bug",
              test_on_gpu() ? RUN "$BUILD/tests/modules" : as_gpu_command("", "", "modules"));
    ASSERT_HAS(ran.output, "thread (40,0,0) of block (0,0,0) writes 4 bytes just past the end");
    ASSERT_HAS(ran.output, "2 kernels by replay");
}

TEST_NEEDING(linked_ptx_runs_on_the_cpu, NEEDS_HOOKS | HOST_BACKEND) {
    check_overrun("from_the_linker", "-ptx -rdc=true -DSPLIT", "--cpu");
}

TEST_NEEDING(a_cubin_with_line_information_runs_on_the_cpu, NEEDS_HOOKS | HOST_BACKEND) {
    check_overrun("from_memory", "-cubin", "--cpu");
}

TEST_NEEDING(a_kernels_attribute_outlasts_a_context, NEEDS_HOOKS | HOST_BACKEND) {
    outcome ran = shell("$NVCC -arch=sm_90 -ptx " KERNEL " -o $WORK/image && IMAGE=$WORK/image " RUN
                        "--cpu $BUILD/tests/modules attribute_of_a_kernel");
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(a_cubin_without_ptx_is_told_the_flag, NEEDS_HOOKS | HOST_BACKEND) {
    outcome ran =
        shell("$NVCC -arch=sm_90 -cubin " KERNEL " -o $WORK/image && IMAGE=$WORK/image " RUN
              "--cpu $BUILD/tests/modules from_memory ok");
    finding_of(&ran, "unsupported-call");
    ASSERT_HAS(ran.output, "--cpu has no PTX for factor");
    ASSERT_HAS(ran.output, "-lineinfo");
}

/* The loader's blocks and our own lasting ones must not count as the program's leaks. */
TEST_NEEDING(a_program_with_address_sanitizer_stays_clean, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell(
        "$NVCC -arch=sm_90 -ptx " KERNEL " -o $WORK/image && $CC -fsanitize=address $CUDA_INCLUDE "
        "tests/programs/modules.c -L${CUDA_LIB}stubs -lcuda -o $WORK/app && IMAGE=$WORK/image " RUN
        "--cpu $WORK/app from_memory ok");
    ASSERT_STATUS(ran, 0);
    ASSERT_LACKS(ran.output, "ASan");
}
