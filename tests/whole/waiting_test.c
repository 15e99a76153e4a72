/* No wait of ours may deadlock with the program. */
#include "whole/twins.h"

TEST_CASES(a_kernel_prints_while_the_program_has_locked_stdout, NEEDS_RUN | HOST_BACKEND, 2) {
    outcome ran = shell("%s kernel_prints_while_stdout_is_locked %s | tr -d ' ' >$WORK/out && "
                        "(seq 0 %d; echo end) | cmp - $WORK/out",
                        layers_command(true), _i ? "bug" : "ok", _i ? 2999 : 2);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "errors 0");
}
