/* The frame that SUMMARY and `cuwarden report` name. */
#include "whole/reports/reports.h"

#define BUILD_PLACES                                                                               \
    "$CXX -std=c++17 -g -Iinclude -pthread tests/programs/api/places.cpp -L$BUILD/lib -lcuwarden " \
    "-o $WORK/places && CUWARDEN_OPTIONS=backend=host:log_dir=$WORK/in $WORK/places "

static const char *const scenarios[] = {"standard_vector_leaks", "own_container_leaks",
                                        "own_container_is_too_large", "glibc_calls_the_library"};

TEST_CASES(a_finding_is_placed_on_the_users_frame, NO_SANITIZER, CUW_COUNT(scenarios)) {
    char summary[128], junit[128];
    snprintf(summary, sizeof summary, "places.cpp in %s\n", scenarios[_i]);
    snprintf(junit, sizeof junit, " in %s tests/programs/api/places.cpp:", scenarios[_i]);
    outcome ran =
        shell(BUILD_PLACES "%s 2>&1 | sed -n 's/^\\(SUMMARY.*\\):[0-9]* in /\\1 in /p'; " REPORT
                           "$WORK/in --format junit | grep -o ' name=\"[^\"]*'",
              scenarios[_i]);
    ASSERT_HAS(ran.output, summary);
    ASSERT_HAS(ran.output, junit);
}

TEST_NEEDING(a_static_runtime_is_reported_where_the_program_starts_it, RUNS_KERNELS) {
    outcome ran = shell(RUN "--dry $BUILD/tests/runtime peer_overrun 2>&1 | grep ^SUMMARY");
    ASSERT_HAS(ran.output, "SUMMARY: cuwarden: unsupported-call ");
    ASSERT_HAS(ran.output, "tests/programs/runtime");
}

TEST(a_frame_that_the_log_marks_as_a_librarys_is_passed_over) {
    outcome ran = report_of(
        "",
        FINDING("overlap", "'stacks':{'fault':[{'function':'copy','file':'$PWD/memory.cpp',"
                           "'line':3,'library':true}," FRAME("step", "$PWD/step.c", 9) "]}"),
        "junit");
    ASSERT_HAS(ran.output, "file=\"step.c\" line=\"9\"");
}
