/* `cuwarden report -o` never loses a file, and a rewritten suppression file keeps its comments. */
#include "whole/reports/reports.h"

/* Its report has more than 1024 bytes. */
#define IN_WORK "cp -r tests/samples/format-1 $WORK/in; cd $WORK; echo old >out; "
#define WRITES_OUT REPORT "in -o out; "

static const char *const outputs[] = {"true", "mv out real; ln -s real out", "ln out other"};

TEST_CASES(a_write_that_fails_leaves_the_old_file, 0, CUW_COUNT(outputs)) {
    outcome ran = shell(IN_WORK "%s; before=$(ls -A); (ulimit -f 1; " WRITES_OUT "echo $?; " REPORT
                                "in -o new); cat out; [ \"$before\" = \"$(ls -A)\" ]",
                        outputs[_i]);
    ASSERT_STATUS(ran, 0);
    ASSERT_IN_ORDER(ran.output, "cannot write the report to out: File too large\n2\n", "\nold\n");
}

/* Each prints the report. */
static const char *const working[] = {
    "seq 9999 >out; chmod 640 out; " WRITES_OUT "[ $(stat -c %a out) = 640 ] && cat out",
    "mv out real; ln -s real out; " WRITES_OUT "[ -L out ] && cat real",
    "ln -sf missing out; " WRITES_OUT "[ -L out ] && cat missing",
    "seq 9999 >out; ln out other; " WRITES_OUT "cat other",
    "rm out; mkfifo out; cat out & " WRITES_OUT "wait; [ -p out ]",
    REPORT "in -o /dev/stdout",
    "{ " REPORT "in -o /dev/stdout >out; cat <&3; } 3<out",
    "chmod a-w .; " WRITES_OUT "chmod u+w .; cat out",
};

TEST_CASES(links_devices_and_fifos_are_written_through, 0, CUW_COUNT(working)) {
    outcome ran = shell(IN_WORK REPORT "in >wanted; { %s; } | cmp - wanted", working[_i]);
    ASSERT_STATUS(ran, 0);
}

TEST_CASES(a_log_is_never_overwritten_with_its_report, 0, 2) {
    outcome ran = shell(IN_WORK "ln -sf in/leaks.jsonl out; " REPORT "in -o %s; echo $?; "
                                "cmp in/leaks.jsonl $OLDPWD/tests/samples/format-1/leaks.jsonl",
                        _i ? "out" : "in/leaks.jsonl");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "is one of the logs that are read; give -o another file\n2\n");
}

#define RUN_WITH_RULES(scenario)                                              \
    "rm -rf in; CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=in:suppressions=s " \
    "$BUILD/tests/process " scenario QUIETLY
#define REWRITE REPORT "in --format suppressions "

static const char *const destinations[] = {"-o s; cat s", "-o new; cat new", ""};

TEST_CASES(comments_stay_with_their_rules, 0, CUW_COUNT(destinations)) {
    outcome ran =
        shell("cd $WORK; printf '\\357\\273\\277# Ask Ann first.\\r\\n\\r\\n  # Fixed?\\r\\n"
              "leak:gone\\r\\n#> ours\\noverlap error 1: fault f\\n# By design.\\n"
              "* : velocity\\n# The end' >s; " RUN_WITH_RULES("overrun") REWRITE "%s",
              destinations[_i]);
    ck_assert_str_eq(ran.output, "# Ask Ann first.\n\n  # Fixed?\n# unused: leak:gone\n"
                                 "# By design.\n* : velocity\n# The end\n");
}

TEST(rewriting_after_the_same_run_changes_nothing) {
    outcome ran = shell("cd $WORK; echo '# Mine.' >s; " RUN_WITH_RULES("overrun") REWRITE
                        "-o s; cp s first; " RUN_WITH_RULES("overrun") REWRITE
                        "-o s && cmp s first && cat s");
    ASSERT_STATUS(ran, 0);
    ASSERT_IN_ORDER(ran.output, "# Mine.\n#> fill of 8000 bytes",
                    "\nout-of-bounds error 1: writes \"velocity\" | fault overrun <- ",
                    " | source ");
}

TEST(a_file_that_is_no_suppression_file_is_not_replaced_by_one) {
    outcome ran = shell(IN_WORK REWRITE "-o out; echo $?; cat out");
    ASSERT_HAS(ran.output, "out:1: expected kind:pattern, as in leak:make_table\n2\nold\n");
}
