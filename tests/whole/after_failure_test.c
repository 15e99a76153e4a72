/* What is reported after a reset, a free or a failure. */
#include "whole/twins.h"

TEST_NEEDING(no_new_block_lies_where_a_reset_has_taken_one, NEEDS_RUN | HOST_BACKEND) {
    const char *command = RUN "--cpu --leaks=0 $BUILD/tests/layers";
    check_twins(command,
                &(twins){"pointers_are_kept_across_a_reset", "use-after-free", "errors 4,", 23});
}

TEST_NEEDING(no_new_block_lies_where_a_large_one_was_freed, NEEDS_RUN | HOST_BACKEND) {
    check_twins(layers_command(false),
                &(twins){"pointer_to_a_huge_block_is_kept", "use-after-free", "errors 1,", 23});
}

TEST_NEEDING(what_follows_from_a_kernels_failure_is_no_finding, NEEDS_RUN) {
    check_twins(layers_command(true), &(twins){"program_goes_on_after_a_kernel_has_failed",
                                               "kernel-fault", "errors 1, warnings 0", 23});
}

TEST_NEEDING(a_reset_ends_that_allowance, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell("%s null_pointer_follows_a_failure_and_a_reset", layers_command(true));
    ck_assert_ptr_nonnull(finding_of(&ran, "null-pointer"));
}

TEST_NEEDING(the_leaks_of_a_failing_program_are_one_line_but_all_logged, NEEDS_RUN) {
    outcome ran = shell("%s program_gives_up_without_freeing bug; status=$?; "
                        "$BUILD/bin/cuwarden report $WORK/logs | tail -n 1; exit $status",
                        layers_command(false));
    ASSERT_STATUS(ran, 7);
    ASSERT_HAS(ran.output, "failed with status 7 and leaked 6000 bytes in 2 blocks, from 2 call");
    ASSERT_LACKS(ran.output, "allocated at");
    ASSERT_HAS(ran.output, "failed: logs 1, errors 2,");
    ran = shell("%s program_gives_up_without_freeing ok", layers_command(false));
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "allocated at");
}
