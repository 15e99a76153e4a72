/* The library under rough treatment. */
#include "support/shell.h"

static const struct {
    const char *scenario;
    int status;
    const char *logged, *text;
} treatments[] = {
    {"exits", 23, "out-of-bounds", "errors"},
    {"aborts", 128 + 6, "out-of-bounds", "out-of-bounds"},
    {"is_killed", 128 + 9, "out-of-bounds", "out-of-bounds"},
    {"forks", 23, "out-of-bounds", "errors"},
    {"a_million_findings", 23, "null-pointer", "seen 1000000 times"},
    {"the_log_fills_up", 23, "null-pointer", "findings go to stderr only\n=="},
};

TEST_CASES(nothing_hangs_crashes_or_is_lost, NO_SANITIZER, CUW_COUNT(treatments)) {
    outcome ran = shell(
        "CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs timeout 100 $BUILD/tests/stress %s",
        treatments[_i].scenario);
    ASSERT_STATUS(ran, treatments[_i].status);
    ASSERT_HAS(ran.output, treatments[_i].text);
    ck_assert_ptr_nonnull(finding_of(&ran, treatments[_i].logged));
}

TEST_NEEDING(host_memory_stays_flat, NO_SANITIZER | HOST_BACKEND) {
    outcome ran = shell("CUWARDEN_OPTIONS=backend=host $BUILD/tests/stress memory_stays_flat");
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(a_library_that_is_closed_still_reports_at_exit, NO_SANITIZER) {
    outcome ran = shell("$CC -Iinclude tests/programs/loader.c -ldl -o $WORK/loader && "
                        "$WORK/loader $BUILD/lib/libcuwarden.so");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "30 bytes in 3 device blocks");
}
