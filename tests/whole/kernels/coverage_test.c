/* --coverage, and the reports that merge it. */
#include "whole/reports/reports.h"

#define COVERED ON_CPU "--coverage $BUILD/tests/covered"
#define LINES(file, counts) "{'type':'lines','file':'" file "','counts':" counts "}\n"

/* Prints each line with a "runs:" comment whose count in $WORK/out.info is not that many times the
 * comment's, and then the number of such comments. */
#define COMPARE_COUNTS(times)                                                                     \
    "awk -F'[:,]' 'FILENAME ~ /info$/ { if ($1 == \"SF\") { file = $2; sub(/.*\\//, \"\", file) " \
    "} "                                                                                          \
    "if ($1 == \"DA\") counts[file, $2] = $3; next } "                                            \
    "/\\/\\* runs: / { file = FILENAME; sub(/.*\\//, \"\", file); marks++; "                      \
    "if (counts[file, FNR] != " #times                                                            \
    " * $NF \"\") print \"wrong\", file, FNR, counts[file, FNR] } "                               \
    "END { print marks, \"marks\" }' $WORK/out.info tests/programs/cpu/covered*.cu"

TEST_CASES(each_line_has_its_count_summed_over_processes, RUNS_KERNELS, 2) {
    outcome ran = shell("for run in 1 2; do " COVERED "%s some_lines_run ok; done; " REPORT
                        "$WORK/in --format lcov -o $WORK/out.info; " COMPARE_COUNTS(2),
                        _i ? "-debug" : "");
    ASSERT_HAS(ran.output, "\n6 marks\n");
    ASSERT_LACKS(ran.output, "wrong");
}

TEST_NEEDING(the_toolkits_headers_are_left_out, RUNS_KERNELS) {
    outcome ran = shell(COVERED " some_lines_run" QUIETLY REPORT
                                "$WORK/in --format lcov | grep ^SF: | sed 's,.*/,,'");
    ck_assert_str_eq(ran.output, "covered.cu\ncovered_unused.cu\nruntime.h\n");
}

TEST_NEEDING(a_path_has_no_dots_as_in_gcov, RUNS_KERNELS) {
    outcome ran = shell(COVERED " some_lines_run" QUIETLY REPORT "$WORK/in --format lcov");
    ASSERT_HAS(ran.output, "/tests/programs/runtime.h\n");
}

TEST_CASES(reports_name_the_kernels_that_never_ran, RUNS_KERNELS, 2) {
    outcome ran = shell(COVERED " some_lines_run" QUIETLY REPORT "$WORK/in --format %s",
                        _i ? "html" : "text");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(
        ran.output,
        "3 of 4 kernels never ran:\n    never_launched(int*) tests/programs/cpu/covered.cu:");
    ASSERT_HAS(ran.output, "in_unused_module(int*)");
}

TEST_NEEDING(a_run_without_logs_prints_the_share, RUNS_KERNELS) {
    outcome ran =
        shell("$BUILD/bin/cuwarden run --cpu --coverage $BUILD/tests/covered some_lines_run");
    ASSERT_HAS(ran.output, " kernel lines ran; with --log-dir");
}

TEST_NEEDING(coverage_needs_the_cpu, RUNS_KERNELS) {
    outcome ran = shell(RUN "--dry --coverage true");
    ASSERT_STATUS(ran, 2);
    ASSERT_HAS(ran.output, "--coverage needs --cpu");
}

TEST(lcov_has_files_and_lines_in_order) {
    outcome ran = report_of("",
                            LINES("/b.cu", "[[10,0],[9,2]]") LINES("/a\\\\n.cu", "[[1,0]]")
                                LINES("/b.cu", "[[9,5000000000]]"),
                            "lcov");
    ck_assert_str_eq(ran.output,
                     "TN:\nSF:/a\\x0a.cu\nDA:1,0\nLF:1\nLH:0\nend_of_record\n"
                     "TN:\nSF:/b.cu\nDA:9,5000000002\nDA:10,0\nLF:2\nLH:1\nend_of_record\n");
}

TEST(a_page_keeps_names_as_text) {
    outcome ran = report_of(
        "", LINES("/<b>.cu", "[[1,0],[2,1],[3,1]]") "{'type':'kernel','name':'k<i>()'}\n", "html");
    ASSERT_HAS(ran.output, "2 of 3 kernel lines ran (66.6%)");
    ASSERT_LACKS(ran.output, "<b>.cu");
    ASSERT_LACKS(ran.output, "k<i>");
}

TEST(lcov_without_coverage_is_refused) {
    outcome ran = report_of("", "", "lcov");
    ASSERT_STATUS(ran, 125);
    ASSERT_HAS(ran.output, "run with --cpu --coverage");
}

TEST(a_malformed_record_makes_the_report_incomplete) {
    outcome ran = report_of("", LINES("/a.cu", "[[0,1]]"), "text");
    ASSERT_STATUS(ran, 125);
    ASSERT_HAS(ran.output, "line 2: a lines record needs");
}
