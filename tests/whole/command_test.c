/* The command itself: arguments, streams, signals, children and the limits of a dry run. */
#include "whole/twins.h"

#define SHARED "$BUILD/tests/runtime-shared "
#define CLEAN SHARED "usable_size_is_usable"
#define FAULTY SHARED "peer_overrun"

static const struct {
    const char *command;
    int status;
    const char *text;
} runs[] = {
    {"echo in | " RUN "--dry sh -c '" CLEAN "; cat; echo \"<$0|$1>\"' 'a b' --dry", 0,
     "in\n<a b|--dry>"},
    {RUN "--dry sh -c '" CLEAN "; exit 7'", 7, "errors 0"},
    {RUN "--dry sh -c 'cd /; " FAULTY " || true'", 23, "a process of this run reported an error"},
    {RUN "--dry --exitcode=9 -- sh -c '" FAULTY "; true'", 9, "out-of-bounds"},
    {"CUWARDEN_OPTIONS=exitcode=8 " RUN "--dry " FAULTY, 8, "out-of-bounds"},
    {RUN "--dry sh -c 'kill -TERM $$'", 128 + 15, "no process used CUDA"},
    {RUN "--dry sh -c 'trap \"echo caught; exit 4\" USR1; sh -c \"kill -USR1 $PPID\" & "
         "for i in $(seq 500); do sleep 0.02; done'",
     4, "caught"},
    {"setsid -w " RUN
     "--dry sh -c 'n=0; trap \"n=\\$((n+1))\" USR1; kill -USR1 0; sleep 0.3; exit $((40+n))'",
     41, ""},
    {RUN "--dry $BUILD/tests/process killed", 128 + 9,
     "1 of 1 processes were not checked for leaks"},
    {RUN "true", 125, "no process used CUDA"},
    {"CUDA_VISIBLE_DEVICES= " RUN "sh -c '" CLEAN "; true'", 125, "try --cpu or --dry"},
    {RUN "no-such-program", 127, "cannot run no-such-program"},
    {RUN, 2, "needs a program"},
    {RUN "--colour=1 true", 2, "unknown option \"colour\""},
    {RUN "--backend host true", 2, "needs --dry"},
    {RUN "--log-dir /dev/null/x true", 2, "cannot write logs"},
    {"echo what >$WORK/s; " RUN "--suppressions $WORK/s true", 2, "s:1: expected kind:pattern"},
    {"cd $WORK; echo '*:peer_' >\"it's:a\"; " RUN
     "--dry --suppressions \"it's:a\" sh -c 'cd /; " FAULTY "'",
     0, "suppressed 1"},
    {"mkdir \"$WORK/a b\"; cp -r $BUILD/bin $BUILD/lib \"$WORK/a b\"; \"$WORK/a b/bin/cuwarden\" "
     "run --dry " FAULTY,
     23, "out-of-bounds"},
    {RUN "--dry $BUILD/tests/runtime peer_overrun", 3, "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared"},
    {RUN "--dry --max-launches 50 " SHARED "waits_for_convergence", 23,
     SUMMARY_HAS "\"skipped_launches\":50,"},
    {RUN "--dry --max-launches 5 --warning launch-limit " SHARED
         "waits_for_convergence; $BUILD/bin/cuwarden report $WORK/logs",
     125, "was halted"},

    {RUN "--dry --dump-signal usr1 bash -c 'trap \"exit 4\" USR1; kill -USR1 $$'", 4, ""},
    {RUN "--dry $BUILD/tests/process leaks", 23, "errors 2,"},
};

TEST_CASES(the_command_behaves, NEEDS_RUN, CUW_COUNT(runs)) {
    outcome ran = shell("%s", runs[_i].command);
    ASSERT_STATUS(ran, runs[_i].status);
    assert_says(&ran, runs[_i].text);
}

#define IGNORING_STATUS(command) "sh -c '" command "; true'"
#define KERNEL_BUG "$BUILD/tests/accesses-shared read_past_the_end"

static const struct {
    const char *outer, *inner;
    bool runs_kernels;
} nestings[] = {{"", "--cpu", true},         {"", "--dry", false},     {"--exact", "--cpu", true},
                {"--exact", "--dry", false}, {"--dry", "--cpu", true}, {"--cpu", "--dry", false},
                {"--cpu", "", true},         {"--dry", "", false}};

TEST_CASES(a_nested_run_has_its_own_mode_or_else_the_outer_one, NEEDS_RUN, CUW_COUNT(nestings)) {
    outcome ran = shell(RUN "%s " IGNORING_STATUS(RUN "%s " KERNEL_BUG), nestings[_i].outer,
                        nestings[_i].inner);
    ASSERT_STATUS(ran, nestings[_i].runs_kernels ? 23 : 0);
    ASSERT_HAS(ran.output, nestings[_i].runs_kernels ? "kernel-overflow" : "kernels did not run");
}

TEST_NEEDING(a_nested_run_on_the_gpu_loses_only_the_outer_runs_libraries, NEEDS_RUN) {
    outcome ran = shell("LD_PRELOAD=libm.so.6 " RUN "--cpu " RUN
                        "--exact sh -c 'echo \"<$LD_PRELOAD>\"; echo $LD_LIBRARY_PATH'");
    ASSERT_STATUS(ran, 125);
    ASSERT_HAS(ran.output, "/libcuwarden-preload.so:libm.so.6>");
    ASSERT_LACKS(ran.output, "cuwarden/dry");
}

TEST_NEEDING(a_program_that_only_queries_devices_has_used_cuda, NEEDS_RUN) {
    outcome ran = shell("%s only_initialises", driver_command(""));
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "only queried devices");
    ASSERT_LACKS(ran.output, "no process used CUDA");
}

#define FILL "head -c 2M /dev/zero >$TMPDIR/filler 2>/dev/null; "

/* It is full from the start, or the program fills it. Where a test may not mount a small file
 * system of its own, TMPDIR is a folder that does not exist. */
TEST_CASES(errors_fail_the_run_when_tmpdir_is_full, NEEDS_RUN, 2) {
    outcome ran =
        shell("export TMPDIR=$WORK/tmp; cat >$WORK/job <<'end'\n"
              "%s " RUN "--dry " IGNORING_STATUS(
                  "%s " FAULTY) "\nend\n"
                                "mount='mount -t tmpfs -o size=1m none'; "
                                "if unshare -rm $mount $WORK 2>/dev/null; then mkdir $TMPDIR; "
                                "unshare -rm sh -c \"$mount $TMPDIR && sh $WORK/job\"; else sh "
                                "$WORK/job; fi",
              _i ? "" : FILL, _i ? FILL : "");
    ASSERT_STATUS(ran, 23);
    ASSERT_LACKS(ran.output, "no process used CUDA");
}

TEST_NEEDING(only_processes_that_use_cuda_speak, NEEDS_RUN) {
    outcome ran =
        shell(RUN "--dry --summary=0 sh -c 'ls >/dev/null; " SHARED "2>/dev/null; " CLEAN "'");
    ASSERT_STATUS(ran, 0);
    ck_assert_str_eq(ran.output, "");
    ck_assert_int_eq(ran.logs, 1);
}

TEST_NEEDING(the_ranks_of_a_job_merge_into_one_entry, NEEDS_RUN | MPIRUN) {
    outcome ran = shell(
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 mpirun --oversubscribe -n 4 " RUN
        "--dry --exitcode=0 " FAULTY
        " >$WORK/job 2>&1; grep -c '^SUMMARY: .* in peer_overrun on rank [0-3]$' $WORK/job; "
        "$BUILD/bin/cuwarden report $WORK/logs");
    ASSERT_STATUS(ran, 23);
    ck_assert_int_eq(ran.logs, 4);
    ck_assert_mem_eq(ran.output, "4\n", 2);
    ASSERT_HAS(ran.output, "ranks 0-3");
}
