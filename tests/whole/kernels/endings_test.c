/* A kernel's findings survive every way in which its process can end, and a kernel that does not
 * end is named. */
#include "whole/twins.h"

static const char *command(void) {
    return test_on_gpu() ? RUN "--exact --leaks=0 $BUILD/tests/endings"
                         : RUN "--cpu --leaks=0 $BUILD/tests/endings";
}

static char *place_of(const char *mark) {
    char *place = strdup(
        shell("grep -Hnw 'at: %s' tests/programs/kernels/endings.cu | cut -d: -f1,2 | tr -d '\\n'",
              mark)
            .output);
    ck_assert_str_ne(place, "");
    return place;
}

static const struct {
    const char *way;
    int status, faulty_status;
} ways[] = {{"exit", 0, 23},       {"_exit", 0, 23},
            {"quick_exit", 0, 23}, {"execvp", 0, 23},
            {"execle", 7, 7},      {"crash", 139, 139},
            {"abort", 134, 134},   {"handled-abort", 134, 134},
            {"term", 143, 143},    {"handled-term", 143, 143}};

TEST_CASES(a_finding_survives_the_end_of_its_process, NEEDS_RUN, CUW_COUNT(ways)) {
    char *place = place_of("ends_suddenly");
    outcome ran = shell("ulimit -c 0; WAY=%s %s ends_suddenly ok", ways[_i].way, command());
    ASSERT_STATUS(ran, ways[_i].status);
    ck_assert_msg(!record_of(&ran, "finding", 0) && !strstr(ran.output, "running when"), "%.3000s",
                  ran.output);
    ran = shell("ulimit -c 0; WAY=%s %s ends_suddenly bug", ways[_i].way, command());
    ASSERT_STATUS(ran, ways[_i].faulty_status);
    ck_assert_msg(finding_of(&ran, "kernel-overflow"), "%.3000s", ran.output);
    ASSERT_HAS(ran.output, place);
    free(place);
}

TEST_NEEDING(red_zones_are_checked_before_a_sudden_end, NEEDS_RUN | GPU) {
    outcome ran = shell("WAY=_exit " RUN "$BUILD/tests/endings ends_suddenly bug");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "wrote past the end of");
}

TEST_CASES(a_program_that_goes_on_notices_nothing, NEEDS_RUN, 2) {
    check_twins(command(),
                &(twins){_i ? "goes_on_after_a_failed_exec" : "sees_its_own_signal_actions", NULL,
                         "errors 0"});
}

static const struct {
    const char *options, *scenario;
} signal_users[] = {{"", "takes_its_signals_itself"},
                    {"--dump-signal=usr1", "takes_its_signals_itself"},
                    {"", "host_function_raises_a_signal"}};

/* A fatal signal that a kernel's thread took would stop the kernel before it made its findings. */
TEST_CASES(signals_reach_only_the_programs_code, NEEDS_RUN | HOST_BACKEND,
           CUW_COUNT(signal_users)) {
    outcome ran = shell(RUN "--cpu %s $BUILD/tests/endings %s", signal_users[_i].options,
                        signal_users[_i].scenario);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "errors 0");
}

static void assert_names_the_hung_kernel(const outcome *ran, const char *loop) {
    ASSERT_HAS(ran->output, "wait_for_ever(int volatile*, int)");
    ASSERT_HAS(ran->output, " running when the process ended; it was launched at:\n"
                            "    #0 kernel_hangs");
    if (test_on_gpu())
        return;
    ASSERT_HAS(ran->output, "thread (0,0,0) of block (0,0,0) was at:");
    ASSERT_HAS(ran->output, loop);
}

TEST_CASES(a_stopped_run_names_its_running_kernel_and_its_findings, NEEDS_RUN, 2) {
    char *loop = place_of("the_endless_loop");
    outcome ran =
        shell("env --default-signal %s kernel_hangs bug >$WORK/out & "
              "until grep -qs launched $WORK/out; do sleep 0.05; done; kill -%s $!; wait $!",
              command(), _i ? "INT" : "TERM");
    ASSERT_STATUS(ran, _i ? 130 : 143);
    ck_assert_msg(finding_of(&ran, "kernel-overflow"), "%.3000s", ran.output);
    assert_names_the_hung_kernel(&ran, loop);
    free(loop);
}

TEST_NEEDING(results_of_an_interrupted_kernel_are_not_called_unwritten, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell("env --default-signal %s download_waits_behind_a_hung_kernel", command());
    ASSERT_STATUS(ran, 143);
    ASSERT_HAS(ran.output, "was still running");
    ASSERT_LACKS(ran.output, "uninitialized");
}

TEST_NEEDING(a_kernel_that_still_runs_at_exit_is_counted_and_named, NEEDS_RUN | HOST_BACKEND) {
    char *loop = place_of("the_endless_loop");
    outcome ran = shell("WAY=exit %s kernel_hangs ok", command());
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "not checked: 1 kernel still running at exit");
    assert_names_the_hung_kernel(&ran, loop);
    free(loop);
}

TEST_NEEDING(a_long_kernel_reports_before_it_is_killed, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell("%s kernel_hangs bug 2>$WORK/out & "
                        "until grep -qs SUMMARY $WORK/out; do sleep 0.05; done; kill -KILL $!; "
                        "cat $WORK/out",
                        command());
    ASSERT_HAS(ran.output, "at least 1 such access in this launch");
}

TEST_NEEDING(a_kernel_that_keeps_faulting_is_ended, NEEDS_RUN) {
    check_twins_at_mark(
        command(),
        &(twins){"search_never_ends", "kernel-overflow",
                 test_on_gpu() ? "ended because it kept making them" : "keeps faulting", 23},
        "endings");
}

TEST_NEEDING(a_kernel_whose_faults_are_accepted_runs_to_its_end, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell(RUN "--cpu --warning=kernel-overflow $BUILD/tests/endings faults_often_and_ends");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "errors 0, warnings 1");
}

TEST_NEEDING(a_process_ends_with_the_last_thread_of_the_program, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell("timeout -s KILL 20 %s main_thread_ends_first", command());
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "the thread ended\nthe handler ran\n");
    ASSERT_HAS(ran.output, "errors 0");
}

TEST_NEEDING(the_checks_leave_a_recursion_its_stack, NEEDS_RUN) {
    check_twins_at_mark(command(),
                        &(twins){"recursion_fills_the_stack", "kernel-overflow", "errors 1", 23},
                        "endings");
}
