/* Where messages go when the program closes or redirects descriptor 2. */
#include "whole/twins.h"

#define BUILD_PROGRAM                                                                          \
    "$CC -g -Iinclude tests/programs/api/descriptors.c -L$BUILD/lib -lcuwarden -o $WORK/app; " \
    "cd $WORK; export CUWARDEN_OPTIONS=backend=host; "
#define FINDING "ERROR: cuwarden: out-of-bounds"
#define ONLY_RESULTS "data <results>"
#define SHOW_DATA "echo \"data <$(cat data)>\"; "

/* Here stderr is a pipe, a file that stdout shares, or a terminal. */
static const char *const closings[] = {
    "./app closes_before_the_first_call",
    "./app closes_after_the_first_call",
    "{ ./app closes_before_the_first_call; echo a later line of output; } >out 2>&1; cat out",
    "script -qec './app closes_before_the_first_call; true' /dev/null </dev/null",
};

TEST_CASES(a_file_that_gets_descriptor_2_is_left_alone, NO_SANITIZER, CUW_COUNT(closings)) {
    outcome ran = shell(BUILD_PROGRAM "%s; " SHOW_DATA "ls", closings[_i]);
    ASSERT_HAS(ran.output, ONLY_RESULTS);
    ASSERT_HAS(ran.output, FINDING);
    ASSERT_HAS(ran.output, "errors 1, warnings 0");
    ASSERT_LACKS(ran.output, ".txt");
}

TEST_NEEDING(a_file_that_gets_descriptor_2_is_left_alone_under_run, NEEDS_RUN) {
    outcome ran =
        shell(BUILD_PROGRAM RUN "--dry ./app closes_before_the_first_call; echo $?; " SHOW_DATA);
    ASSERT_HAS(ran.output, FINDING);
    ASSERT_HAS(ran.output, "\n23\n" ONLY_RESULTS);
}

static const char *const without_stderr[] = {
    "./app closes_every_descriptor $1",
    "./app closes_before_the_first_call $1 2>&-",
    /* The reader must see the end of the pipe while the program runs. It keeps its own end open. */
    "mkfifo pipe; ./app waits_for_its_reader $1 2>pipe & { cat; touch ended; wait $!; } <pipe; "
    "[ $? != 4 ] || rm data",
};

TEST_CASES(findings_get_a_file_when_no_stderr_is_left, NO_SANITIZER, CUW_COUNT(without_stderr)) {
    outcome ran = shell(BUILD_PROGRAM "set bug; %s; " SHOW_DATA "cat cuwarden.$(uname -n).*.txt",
                        without_stderr[_i]);
    ASSERT_HAS(ran.output, ONLY_RESULTS "\n==");
    ASSERT_HAS(ran.output, FINDING);
    ran = shell(BUILD_PROGRAM "set ok; %s; " SHOW_DATA "ls", without_stderr[_i]);
    ASSERT_HAS(ran.output, ONLY_RESULTS);
    ASSERT_LACKS(ran.output, ".txt");
}

static const char *const redirections[] = {"redirects_with_dup2", "redirects_with_freopen"};

TEST_CASES(messages_follow_a_redirection_under_run, NEEDS_RUN, CUW_COUNT(redirections)) {
    outcome ran =
        shell(BUILD_PROGRAM RUN "--dry ./app %s >/dev/null 2>&1; cat messages", redirections[_i]);
    ASSERT_HAS(ran.output, FINDING);
}

TEST_CASES(a_linked_program_that_redirects_loses_nothing, NO_SANITIZER, CUW_COUNT(redirections)) {
    ASSERT_HAS(shell(BUILD_PROGRAM "./app %s", redirections[_i]).output, FINDING);
}

TEST_NEEDING(a_program_cannot_silence_findings_by_accident, NEEDS_RUN) {
    ASSERT_HAS(shell(BUILD_PROGRAM RUN "--dry ./app silences_a_library").output, FINDING);
}
