/* A golden series over whole runs. Each test starts with a series of 5 steps that an earlier
 * release recorded with `series 1 5`. */
#include "support/shell.h"

#define WITH_OLD_SERIES                                                                \
    "$CC -Iinclude tests/programs/api/series.c -L$BUILD/lib -lcuwarden -o $WORK/app; " \
    "old=$PWD/tests/samples/dc4ec17/golden; cd $WORK; cp -r $old golden; "             \
    "series() { mode=$1; shift; CUWARDEN_OPTIONS=backend=host:golden=$mode ./app $@; }; "

TEST_NEEDING(a_released_series_opens_whole_and_is_recorded_alike, NO_SANITIZER) {
    outcome ran = shell(WITH_OLD_SERIES "series compare 1 5 && rm -r golden && "
                                        "series record 1 5 && diff -r $old golden");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "checked 5 comparisons");
    ran = shell(WITH_OLD_SERIES "series compare 2 5");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "at step 0 of \"field\", 6 of 6 elements differ");
}

static const char *const failures[][2] = {
    {"crash", "will be replaced if"},
    {"child_exits", "will be replaced if"},
    {"fail", "is not replaced, because the program ends with status 1"},
    {"bad_step", "is not replaced, because a step could not be recorded"},
};

TEST_CASES(the_old_series_survives_a_replacement_that_fails, NO_SANITIZER, CUW_COUNT(failures)) {
    outcome ran =
        shell(WITH_OLD_SERIES "series replace 2 2 %s; diff -r -x '*.draft' $old golden && "
                              "series compare 1 5",
              failures[_i][0]);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, failures[_i][1]);
}

TEST_NEEDING(a_replacement_leaves_nothing_of_the_old_series_or_of_drafts, NO_SANITIZER) {
    outcome ran = shell(WITH_OLD_SERIES "cd golden/rank0; rm field.000003.npy; "
                                        "touch field.2.000004.npy; cd $WORK; "
                                        "series replace 3 4 crash; series replace 2 2 && "
                                        "series compare 2 2 && echo \"<$(LC_ALL=C ls golden/*)>\"");
    ASSERT_HAS(ran.output, "<field.000000.npy\nfield.000001.npy\nfield.2.000004.npy>");
}

/* The new series has 3 steps, and the first of them had been moved when the process was killed. */
TEST_NEEDING(the_next_run_finishes_an_interrupted_replacement, NO_SANITIZER) {
    outcome ran = shell(WITH_OLD_SERIES "series replace 2 3 crash; cd golden/rank0; "
                                        "mv field.*.draft field.new; mv field.new/*0.npy .; "
                                        "cd $WORK; series compare 2 3 && ls golden/* | wc -l");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "\n3\n");
}

TEST_NEEDING(a_series_stays_in_its_folder_after_chdir, NO_SANITIZER) {
    outcome ran = shell(WITH_OLD_SERIES "mkdir elsewhere; series compare 1 5 chdir && "
                                        "series replace 2 2 chdir && series compare 2 2 && "
                                        "rm -r golden && series record 1 5 chdir && "
                                        "diff -r $old golden && rmdir elsewhere");
    ASSERT_STATUS(ran, 0);
}
