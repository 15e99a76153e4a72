/* `cuwarden report`: merging, incomplete and bad logs, and suppressions. */
#include "whole/reports/reports.h"

#define START "{\"type\":\"start\",\"format\":1,\"host\":\"n1\",\"pid\":7}\\n"
#define SUMMARY "{\"type\":\"summary\"}\\n"
#define LEAK(members) "{\"type\":\"finding\",\"id\":1,\"kind\":\"leak\"" members "}\\n"

/* The log is a format for printf(1). */
static outcome report_on(const char *log, const char *arguments) {
    return shell("printf '%s' >$WORK/a.jsonl; " REPORT "$WORK %s", log, arguments);
}

TEST(one_finding_on_many_ranks_is_one_entry) {
    outcome ran = shell("for r in 10 2 0 1 7 9; do PMI_RANK=$r " PROCESS "overrun" QUIETLY
                        "done; PMI_RANK=3 " PROCESS "overrun ok" QUIETLY REPORT "$WORK/in");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "seen 240 times in 6 processes: ranks 0-2,7,9-10\n");
    ASSERT_HAS(ran.output, "allocated at:\n    #0 make_velocity tests/programs/api/process.c:");
    ASSERT_HAS(ran.output, "failed: logs 7, errors 1, warnings 0, incomplete 0");
}

TEST(a_killed_process_keeps_its_findings_and_is_incomplete) {
    outcome ran = shell("(" PROCESS "killed; true)" QUIETLY REPORT "$WORK/in");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "ERROR: out-of-bounds");
    ASSERT_HAS(ran.output, "cut off before its summary");
}

TEST_CASES(every_format_says_that_kernels_did_not_run, HOST_BACKEND, 4) {
    static const char *const formats[] = {"text", "junit", "sarif", "html"};
    outcome ran = shell("for i in 1 2; do " PROCESS "overrun ok" QUIETLY "done; " REPORT
                        "$WORK/in $WORK/in/. --format %s",
                        formats[_i]);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "kernels did not run in 2 processes (--cpu runs them)");
    if (!strcmp(formats[_i], "sarif"))
        json_decref(sarif_run(&ran));
}

#define AT(frame) ",\"stacks\":{\"fault\":[{" frame "}]}"
static const struct {
    const char *log, *text;
    int status;
} logs[] = {
    {START SUMMARY, "passed: logs 1", 0},
    {START LEAK(",\"severity\":\"warning\"") SUMMARY, "in 1 process: n1 pid 7", 0},
    {START SUMMARY LEAK(""), "errors 1, warnings 0, incomplete 0", 23},
    {START "{\"type\":\"new\",\"x\":[1]}\\n" SUMMARY, "passed", 0},
    {START LEAK(",\"bytes\":18446744073709551615,\"stacks\":3") SUMMARY, "incomplete 0", 23},
    {START LEAK(AT("\"file\":\"a.c\",\"line\":1,\"offset\":1"))
         LEAK(AT("\"file\":\"a.c\",\"line\":1,\"offset\":2")) SUMMARY,
     "errors 1,", 23},
    {START LEAK(AT("\"file\":\"a.c\",\"line\":1")) LEAK(AT("\"file\":\"a.c\",\"line\":2")) SUMMARY,
     "errors 2,", 23},
    {START LEAK(AT("\"module\":\"a\",\"offset\":1")) LEAK(AT("\"module\":\"a\",\"offset\":2")),
     "errors 2,", 23},
    {START LEAK("") LEAK(",\"severity\":\"warning\"") SUMMARY, "errors 1, warnings 1", 23},
    {"\\357\\273\\277{\"type\":\"start\",\"format\":1}\\r\\n\\r\\n \\n{\"type\":\"summary\"}\\r\\n",
     "passed", 0},
    {"", "cut off before its summary", 125},
    {START "{\"type\":\"summary\",\"halted\":1}\\n", "leaks were not checked", 125},
    {START "{\"type\":\"summary\",\"unguarded_blocks\":2,\"unchecked_calls\":{\"a\":3,\"b\":4}}",
     "; not checked: 2 blocks without a red zone (--exact and --cpu find overruns without one), "
     "7 operations that the logs name under unchecked_calls\n",
     0},
    {START "{\"type\":\"summ", "line 2: cut off within the line", 125},
    {START SUMMARY "{\"type\":\"memory\",", "line 3: cut off", 125},
    {START "\\377\\n" LEAK("") SUMMARY, "line 2: not a JSON object", 23},
    {START "{\"type\":\"finding\",\"kind\":\"leak\",\"id\":2\\000}\\n" LEAK("") SUMMARY,
     "line 2: not a JSON object: it holds a NUL byte", 23},
    {START "{\"type\":\"finding\"}\\n" SUMMARY, "a finding without a kind", 125},
    {START "{\"type\":\"summary\",\"errors\":1}\\n", "counts errors that are not in the log", 125},
    {START SUMMARY START, "a second start record", 125},
    {SUMMARY, "not a cuwarden log", 125},
    {"{\"type\":\"start\",\"format\":2}\\n" LEAK("") SUMMARY, "newer format 2", 125},
    {START "%1048576s\\r\\n" SUMMARY, "passed", 0},
    {START "%1048577s\\n" SUMMARY, "line 2: longer than the limit of 1 MiB", 125},
};

TEST_CASES(a_log_is_read_or_refused, 0, CUW_COUNT(logs)) {
    outcome ran = report_on(logs[_i].log, "");
    ASSERT_STATUS(ran, logs[_i].status);
    ASSERT_HAS(ran.output, logs[_i].text);
}

static const struct {
    const char *arguments, *text;
    int status;
} calls[] = {
    {"$WORK", "no logs (*.jsonl) here", 125},
    {"$WORK/none", "none: No such file", 125},
    {"/dev/null", "not a regular file", 125},
    {"$WORK --format junit", "<failure type=\"incomplete\"", 125},
    {"$WORK --format=sarif", "\"ruleId\":\"incomplete\",\"level\":\"error\"", 125},
    {"--format html $WORK", "<title>cuwarden: incomplete", 125},
    {"$WORK -o $WORK/out", "incomplete: ", 125},
    {"", "needs a folder", 2},
    {"$WORK --format xml", "no format \"xml\"", 2},
    {"$WORK --colour", "--colour", 2},
    {"$WORK -o /dev/full", "No space left", 2},
};

TEST_CASES(nothing_read_is_never_a_pass, 0, CUW_COUNT(calls)) {
    outcome ran = shell(REPORT "%s", calls[_i].arguments);
    ASSERT_STATUS(ran, calls[_i].status);
    ASSERT_HAS(ran.output, calls[_i].text);
}

#define SIZED(label, bytes, blocks) \
    FINDING("leak",                 \
            "'label':'" label "','message':'" label "','bytes':" #bytes ",'blocks':" #blocks)

TEST_CASES(leaks_come_last_by_size_and_end_with_a_total, 0, 2) {
    outcome ran =
        report_of("",
                  FINDING("leak", "'severity':'warning','message':'handles','blocks':9")
                      SIZED("least", 24, 1) SIZED("twice", 600, 2) SIZED("middle", 1000, 1)
                          FINDING("overlap", "'message':'a copy'") SIZED("twice", 700, 3),
                  _i ? "html" : "text");
    ASSERT_IN_ORDER(ran.output, "a copy", "twice", "; 1300 bytes in all", "middle", "least",
                    "leaked in total: 2324 bytes (2.3 KiB) in 7 blocks, from 3 call stacks",
                    "handles");
}

TEST(one_leak_needs_no_total) {
    outcome ran = report_of("", SIZED("only", 24, 1), "text");
    ASSERT_HAS(ran.output, "leak: only\n");
    ASSERT_LACKS(ran.output, "in total");
}

#define WITH_RULES "CUWARDEN_OPTIONS=backend=$BACKEND:suppressions=$WORK/s"

TEST_CASES(generated_suppressions_accept_the_old_and_not_the_new, 0, 3) {
    static const char *const old[] = {"leaks", "overrun", "hostile_label"};
    outcome ran = shell(PROCESS "%s" QUIETLY REPORT "$WORK/in --format suppressions -o $WORK/s; "
                                "export " WITH_RULES "; $BUILD/tests/process %s; echo old $?; "
                                "$BUILD/tests/process own_status",
                        old[_i], old[_i]);
    ASSERT_HAS(ran.output, "old 0\n");
    ASSERT_HAS(ran.output, "failed with status 5 and leaked 4000 bytes");
}

TEST(an_incomplete_run_does_not_replace_the_suppressions) {
    outcome ran = shell("echo leak:old >$WORK/s; " REPORT
                        "$WORK/none --format suppressions -o $WORK/s; echo $? $(cat $WORK/s)");
    ASSERT_HAS(ran.output, "125 leak:old\n");
}

TEST(suppressions_are_counted_over_all_logs_and_used_ones_are_kept) {
    outcome ran =
        shell("printf 'leak:nothing\\n*:velocity' >$WORK/s; for ok in \"\" ok \"\"; do " WITH_RULES
              ":log_dir=$WORK/in $BUILD/tests/process overrun $ok" QUIETLY "done; " REPORT
              "$WORK/in && echo \"kept <$(" REPORT "$WORK/in --format suppressions)>\"");
    ASSERT_HAS(ran.output, "suppression unused: leak:nothing\n");
    ASSERT_HAS(ran.output, "suppression used 80 times: *:velocity\n");
    ASSERT_HAS(ran.output, "kept <# unused: leak:nothing\n*:velocity>");
}
