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
