/* The pages that the checkers protect must not harm a correct program. */
#include "whole/twins.h"

static const twins everywhere[] = {
    {"signals_are_blocked_beside_a_kernel", NULL, "errors 0"},
    {"system_calls_beside_a_kernel", NULL, "errors 0"},
    {"system_calls_outlast_a_launch", NULL, "errors 0"},
    {"fork_handler_makes_a_system_call", NULL, "errors 0"},
    {"thread_that_blocks_signals_races", "stream-race", "host code writes a 3000-byte pinned", 23},
};

TEST_CASES(protected_pages_stay_usable, NEEDS_RUN, CUW_COUNT(everywhere)) {
    check_twins(layers_command(true), &everywhere[_i]);
}

TEST_NEEDING(any_system_call_on_a_kernels_bytes_is_a_race, NEEDS_RUN | HOST_BACKEND) {
    check_twins(layers_command(true),
                &(twins){"system_call_races_with_a_kernel", "stream-race", "host code writes", 23});
}
