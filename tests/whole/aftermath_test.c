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
