/* The library under rough treatment. */
#include "whole/twins.h"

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
    outcome ran =
        shell("CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs $BUILD/tests/stress %s",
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
    outcome ran = shell("$CC -Iinclude tests/programs/api/loader.c -ldl -o $WORK/loader && "
                        "$WORK/loader $BUILD/lib/libcuwarden.so");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "30 bytes in 3 device blocks");
}

#define AS_GPU(options)                                       \
    "CUWARDEN_OPTIONS=$CUWARDEN_OPTIONS:exitcode=23:" options \
    " LD_PRELOAD=$LD_PRELOAD:$BUILD/tests/starver.so:$BUILD/tests/as_gpu.so $BUILD/tests/driver "
#define DRY "$BUILD/tests/runtime-shared "

/* A program sees some failures as CUDA's, on the host backend, and then exits with 3. A kernel
 * that finds the host out of memory is a fault, which gives 23. */
static const struct {
    const char *flags, *program, *statuses;
} starved[] = {
    {"--dry", AS_GPU("") "kernel_overflows ok", "0|3|23"},
    {"--dry", AS_GPU("pinpoint=1:log_dir=$WORK/in") "kernel_overflows", "0|3|23"},
    {"--dry", AS_GPU("fence=1") "kernel_gets_freed_block", "0|3|23"},
    {"--dry", DRY "everything", "0|3"},
};

TEST_CASES(each_of_our_own_allocations_may_fail, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(starved)) {
    outcome ran = shell("$BUILD/bin/cuwarden run --exitcode=0 %s sh -c 'for n "
                        "in $(seq 5000); do "
                        "FAIL_NTH=$n LD_PRELOAD=$LD_PRELOAD:$BUILD/tests/starver.so "
                        "CUWARDEN_OPTIONS=$CUWARDEN_OPTIONS:exitcode=23 %s >$WORK/out 2>&1; "
                        "case $? in %s) ;; *) echo $n: $?; cat $WORK/out; exit 1; esac; "
                        "if grep -q \"never failed\" $WORK/out; then echo $n; exit 0; fi; done; "
                        "exit 1' 2>/dev/null",
                        starved[_i].flags, starved[_i].program, starved[_i].statuses);
    ASSERT_STATUS(ran, 0);
    ck_assert_int_gt(strtol(ran.output, NULL, 10), 10);
}

/* The API alone sees no launches. */
static const struct {
    const char *command, *counted;
} sanitized[] = {
    {RUN "$BUILD/tests/runtime everything", "launches"},
    {RUN "--pinpoint $BUILD/tests/runtime-shared everything", "launches"},
    {RUN "--pinpoint --fence --fault-line=0 $BUILD/tests/runtime everything", "launches"},
    {"env CUWARDEN_OPTIONS=backend=cuda:log_dir=$WORK/logs $BUILD/examples/heat", "allocations"},
};

/* The programs are correct, so any report is of our own kernels and copies. Calls that the driver
 * refuses are left out: that is how it tells how many parameters a kernel has. */
TEST_CASES(the_library_is_clean_under_compute_sanitizer, NEEDS_RUN | GPU | COMPUTE_SANITIZER,
           CUW_COUNT(sanitized)) {
    outcome ran = shell(
        "compute-sanitizer --error-exitcode 9 --report-api-errors no --target-processes all %s",
        sanitized[_i].command);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "ERROR SUMMARY: 0 errors");
    ck_assert_int_gt(number_of(record_of(&ran, "summary", 0), sanitized[_i].counted), 0);
}
