/* No wait of ours may deadlock with the program. */
#include "whole/twins.h"

TEST_CASES(a_kernel_prints_while_the_program_has_locked_stdout, NEEDS_RUN | HOST_BACKEND, 2) {
    outcome ran = shell("%s kernel_prints_while_stdout_is_locked %s | tr -d ' ' >$WORK/out && "
                        "(seq 0 %d; echo end) | cmp - $WORK/out",
                        layers_command(true), _i ? "bug" : "ok", _i ? 2999 : 2);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "errors 0");
}

static const char *const pollers[] = {"kernel_polls_the_host_with_plain_loads",
                                      "kernel_polls_for_later_work"};

TEST_CASES(a_launch_returns_although_its_kernel_waits, NEEDS_RUN | HOST_BACKEND,
           CUW_COUNT(pollers)) {
    check_twins(layers_command(true), &(twins){pollers[_i], NULL, "errors 0"});
}

TEST_NEEDING(a_launch_waits_while_its_kernel_makes_progress, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell("%s host_reads_what_a_slow_kernel_writes bug", layers_command(true));
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "stream-race: host code reads a 16777216-byte pinned");
}

TEST_NEEDING(a_launch_waits_for_a_kernel_with_a_managed_variable, NEEDS_RUN | HOST_BACKEND) {
    check_twins("$NVCC -w -g -cudart shared -L$CUDA_LIB tests/programs/managed_variable.cu -o "
                "$WORK/a && " RUN "--cpu $WORK/a",
                &(twins){"host_first_uses_a_managed_variable_too_early", "stream-race",
                         "reads \"managed_result\"", 23});
}
