/* Accepting today's leaks must not hide tomorrow's; and what earlier releases wrote still opens. */
#include "support/shell.h"

#define BUILD_LEAKY(flags)                                                              \
    "$CC -g -Iinclude " flags " tests/programs/api/leaky.c -L$BUILD/lib -lcuwarden -o " \
    "$WORK/leaky; "
#define LEAKY(options) "CUWARDEN_OPTIONS=backend=host:summary=0:" options " $WORK/leaky "
#define ACCEPT "$BUILD/bin/cuwarden report $WORK/in --format suppressions -o $WORK/s; "

static const struct {
    const char *arguments;
    int status;
    const char *text;
} later_runs[] = {
    {"a 3 main 1", 0, ""},
    {"a 1", 0, ""},
    {"a 3 main 1 b 1", 23, "#1 b "},
    {"a 100 main 1", 23, "accept 3 blocks from this call path, and 100 leaked"},
    {"a 2 a 2", 23, "and 4 leaked"},
    {"main 2", 23, "accept 1 block from"},
};

TEST_CASES(accepted_leaks_are_tied_to_their_path_and_number, NO_SANITIZER, CUW_COUNT(later_runs)) {
    outcome ran = shell(
        BUILD_LEAKY("-O0") "for n in 3 2; do " LEAKY(
            "log_dir=$WORK/in") "a $n main 1 2>/dev/null; done; " ACCEPT BUILD_LEAKY("-O2 -DEDITED")
            LEAKY("suppressions=$WORK/s") "%s",
        later_runs[_i].arguments);
    ASSERT_STATUS(ran, later_runs[_i].status);
    ASSERT_HAS(ran.output, later_runs[_i].text);
}

TEST_NEEDING(accepting_again_keeps_raises_and_drops_rules, NO_SANITIZER) {
    outcome ran = shell(BUILD_LEAKY(
        "") "printf 'LEAK  2 :allocate<-a<- main\\r\\nleak 1: main\\nleak 9: gone\\n' "
            ">$WORK/s; " LEAKY("log_dir=$WORK/in:suppressions=$WORK/s") "a 2 main 5 "
                                                                        "2>/dev/null; " ACCEPT
                                                                        "grep -v '^#' $WORK/s");
    ck_assert_str_eq(ran.output, "LEAK  2 :allocate<-a<- main\nleak 5: main\n");
}

TEST_NEEDING(leaks_name_the_wrappers_caller_and_end_with_a_total, NO_SANITIZER) {
    outcome ran =
        shell(BUILD_LEAKY("-O0") LEAKY("") "main 1 a 4 2>&1 | grep -v '^ \\|^allocated' | "
                                           "sed 's/^==[0-9]*==//; s/:[0-9]* in / in /'");
    ASSERT_HAS(ran.output,
               "ERROR: cuwarden: leak: 192 bytes in 3 device blocks \"block\" still live at exit\n"
               "SUMMARY: cuwarden: leak tests/programs/api/leaky.c in a\n"
               "ERROR: cuwarden: leak: 64 bytes");
    ASSERT_HAS(
        ran.output,
        "leaky.c in a\ncuwarden: leaked in total: 320 bytes in 5 blocks, from 3 call stacks\n");
    ASSERT_LACKS(shell(BUILD_LEAKY("-O0") LEAKY("") "main 2").output, "in total");
}

#define SAMPLES "tests/samples/format-1"

TEST(a_released_log_opens_whole) {
    outcome ran = shell("$BUILD/bin/cuwarden report " SAMPLES " | diff - " SAMPLES "/report.txt");
    ck_assert_str_eq(ran.output, "");
    ran = shell("$BUILD/bin/cuwarden report " SAMPLES " --format suppressions");
    ASSERT_HAS(ran.output, "\nleak 4: leaks <- scenario_main <- main\n");
}

TEST_CASES(a_released_suppression_file_keeps_its_meaning, 0, 3) {
    static const char *const scenarios[] = {"leaks", "overrun", "own_status"};
    outcome ran = shell("CUWARDEN_OPTIONS=backend=$BACKEND:suppressions=" SAMPLES
                        "/accepted.supp $BUILD/tests/process %s",
                        scenarios[_i]);
    ASSERT_HAS(ran.output, _i < 2 ? "errors 0" : "errors 1");
}
