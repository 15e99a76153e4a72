/* A generated suppression accepts its own fault and no other, also after lines have moved. */
#include "whole/reports/reports.h"

/* `try LETTERS` says whether the rules in the file s accept those faults. */
#define IN_PROJECT                                                                                \
    "samples=$PWD/tests/samples; cp tests/programs/accepted.cu $WORK; cd $WORK; "                 \
    "build() { $NVCC -g -lineinfo -cudart shared -L$CUDA_LIB -Xlinker -rpath,$CUDA_LIB "          \
    "accepted.cu -o app; }; "                                                                     \
    "accept() { rm -rf in s; " ON_CPU "./app $1" QUIETLY REPORT "in --format suppressions -o s; " \
    "}; try() { $BUILD/bin/cuwarden run --cpu --suppressions=s $2 ./app $1 >out 2>&1; "           \
    "grep -q 'errors 0, warnings 0' out && echo $1 passes || echo $1 is reported; }; build; "

TEST_NEEDING(a_rule_accepts_no_other_fault_of_the_same_kernel, RUNS_KERNELS) {
    outcome ran = shell(IN_PROJECT "accept a; try a; try b; try c; try ab; try ac; "
                                   "accept ac; try ac; try b; "
                                   "accept r; try r; try s; try rs; "
                                   "accept g; try g; try k; try gk; try g --error=uninitialized");
    ck_assert_str_eq(ran.output, "a passes\nb is reported\nc is reported\nab is reported\n"
                                 "ac is reported\n"
                                 "ac passes\nb is reported\n"
                                 "r passes\ns is reported\nrs is reported\n"
                                 "g passes\nk is reported\ngk is reported\ng is reported\n");
}

/* The edit adds lines in and above every function, indents anew, comments each statement, and
 * gives the file a byte order mark and CRLF. Without the source, a rule still counts places. */
TEST_NEEDING(a_rule_survives_moved_lines_and_missing_source, RUNS_KERNELS) {
    outcome ran = shell(IN_PROJECT "accept arg; sed -i 's/^ */\\t/; s/;$/; \\/\\/ note\\r\\n/; "
                                   "s/$/\\r/; 1s/^/\\xef\\xbb\\xbf/' accepted.cu; build; "
                                   "try arg; try b; rm accepted.cu; try arg; try ab; try rs");
    ck_assert_str_eq(ran.output,
                     "arg passes\nb is reported\narg passes\nab is reported\nrs is reported\n");
}

TEST_NEEDING(a_rule_survives_a_line_directive, RUNS_KERNELS) {
    outcome ran =
        shell(IN_PROJECT "accept a; sed -i '1i #line 500' accepted.cu; build; try a; try ab");
    ck_assert_str_eq(ran.output, "a passes\nab is reported\n");
}

TEST_NEEDING(rules_are_generated_from_the_log_of_an_earlier_release, RUNS_KERNELS) {
    outcome ran = shell(IN_PROJECT REPORT "$samples/dc4ec17/kernels.jsonl --format suppressions "
                                          "-o s; try arg; try ab; try c; try rs; try gk");
    ck_assert_str_eq(ran.output, "arg passes\nab is reported\nc is reported\nrs is reported\n"
                                 "gk is reported\n");
}

/* Its rules name whole kernels. */
TEST_NEEDING(the_file_of_an_earlier_release_keeps_its_meaning, RUNS_KERNELS) {
    outcome ran = shell(IN_PROJECT "cp $samples/dc4ec17/accepted.supp s; try abcrsg; "
                                   "export CUWARDEN_OPTIONS=backend=host:suppressions=s; "
                                   "$BUILD/tests/process leaks 2>/dev/null; echo $?; "
                                   "$BUILD/tests/process overrun" QUIETLY "echo $?");
    ck_assert_str_eq(ran.output, "abcrsg passes\n0\n23\n");
}

TEST_CASES(rules_from_the_first_releases_logs_accept_their_findings, 0, 2) {
    const char *scenario = _i ? "overrun" : "stale";
    outcome ran = shell(REPORT "tests/samples/format-1/%s.jsonl --format suppressions -o $WORK/s; "
                               "CUWARDEN_OPTIONS=backend=$BACKEND:suppressions=$WORK/s "
                               "$BUILD/tests/process %s",
                        scenario, scenario);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "suppression used");
}

#define FRAME_AT(line) "[" FRAME("f", "a.c", line) "," FRAME("main", "a.c", 50) "]"
#define OVERLAP_AT(line) FINDING("overlap", "'stacks':{'fault':" FRAME_AT(line) "}")
#define RED_ZONE(heading)                                                                   \
    FINDING("kernel-overflow", "'message':'a kernel wrote before the start of a block',"    \
                               "'notes':{'launch':'" heading "','fault':'found at:'},"      \
                               "'stacks':{'launch':" FRAME_AT(1) ",'allocation':" FRAME_AT( \
                                   2) ",'fault':" FRAME_AT(3) "}")

/* Users' files hold these texts, so they must never change. */
static const char *const rules[][2] = {
    {OVERLAP_AT(1) OVERLAP_AT(2) OVERLAP_AT(1), "overlap error 2: fault f <- main\n"},
    {FINDING("overlap", "'source':'1a2b3c4d','severity':'warning','stacks':{'fault':[{'module':"
                        "'/opt/libx.so'}]}"),
     "overlap warning 1: fault libx | source 1a2b3c4d\n"},
    {FINDING("cuda-error",
             "'message':'it failed (CUDA status 700)','label':'a\\\\nb\\\\ufffd\\\\u00e9'"),
     "cuda-error error 1: status 700 \"a?b?\xc3\xa9\"\n"},
    {RED_ZONE("k was given the block"),
     "kernel-overflow error 1: before the start | allocation f <- main\n"},
    {RED_ZONE("it was k"),
     "kernel-overflow error 1: before the start | launch f <- main | allocation f <- main\n"},
    {FINDING("leak", "'severity':'warning','blocks':9,'stacks':{'allocation':" FRAME_AT(1) "}"),
     "leak warning 9: f <- main\n"},
    {FINDING("overlap", "'id':1"), "overlap error 1: ?\n"},
};

TEST_CASES(a_rule_has_what_is_the_same_in_every_run, 0, CUW_COUNT(rules)) {
    outcome ran = report_of("", rules[_i][0], "suppressions | grep -v '^#'");
    ck_assert_str_eq(ran.output, rules[_i][1]);
}

TEST(a_rule_for_leaked_handles_accepts_no_leaked_blocks) {
    outcome ran =
        shell("echo 'leak warning 9: leaks <- scenario_main <- main' >$WORK/s; "
              "export CUWARDEN_OPTIONS=backend=$BACKEND:suppressions=$WORK/s; "
              "$BUILD/tests/process leaks; CUWARDEN_OPTIONS=$CUWARDEN_OPTIONS:warning=leak "
              "$BUILD/tests/process leaks");
    ASSERT_IN_ORDER(ran.output, "errors 2, warnings 0", "errors 0, warnings 0, suppressed 2");
}
