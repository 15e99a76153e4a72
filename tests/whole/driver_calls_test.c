/* The driver's calls beside the runtime, and who else looks for the driver. */
#include "whole/twins.h"

#define DRY_WITH_DRIVER RUN "--dry $BUILD/tests/driver_with_runtime"

static const twins translated[] = {
    {"devices_and_contexts", NULL, "errors 0"},
    {"driver_fills_the_runtimes_block", "out-of-bounds", "fill of 20 bytes", 23},
    {"drivers_block_is_described", "leak", "errors 1,", 23},
    {"entry_points_are_checked", "out-of-bounds", "fill of 3001 bytes", 23},
};

TEST_CASES(driver_calls_are_checked_once, NEEDS_RUN, CUW_COUNT(translated)) {
    check_twins(test_on_gpu() ? RUN "$BUILD/tests/driver_with_runtime" : DRY_WITH_DRIVER,
                &translated[_i]);
}

TEST_NEEDING(advice_for_managed_memory_reads_back, NEEDS_RUN | HOST_BACKEND) {
    check_twins(DRY_WITH_DRIVER, &(twins){"advice_reads_back", NULL, "errors 0"});
}

TEST_NEEDING(a_missing_driver_call_names_itself, NEEDS_RUN | HOST_BACKEND) {
    check_twins(DRY_WITH_DRIVER,
                &(twins){"exports_a_block", "unsupported-call", "provide cuIpcGetMemHandle", 23});
}

TEST_NEEDING(the_stand_ins_export_all_that_the_toolkit_does, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("names() { nm -D --defined-only $@ | sed -n 's/.* [TW] \\([^@]*\\).*/\\1/p'; }; "
              "names $BUILD/lib/cuwarden/dry/* >$WORK/ours; "
              "names $CUDA_LIB/libcudart.so $CUDA_LIB/stubs/libcuda.so >$WORK/theirs; "
              "grep -q cuMemsetD8 $WORK/theirs && ! grep -vxFf $WORK/ours $WORK/theirs");
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(nvidias_other_libraries_end_in_a_finding, NEEDS_RUN | HOST_BACKEND | MATH_LIBRARIES) {
    check_twins("LIBRARY=$CUDA_LIB/libcublasLt.so FUNCTION=cublasLtCreate " DRY_WITH_DRIVER,
                &(twins){"starts_a_library", "unsupported-call", "needs the CUDA driver", 23});
}

TEST_NEEDING(mpi_is_told_silently_that_there_is_no_gpu, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("echo 'int cuInit(int), cuCtxGetCurrent(void *), cuIpcCloseMemHandle(long);"
              "int probe(void) { void *c; return cuInit(0) == 100 && cuCtxGetCurrent(&c) == 3 &&"
              "cuIpcCloseMemHandle(0) == 3; }' | "
              "$CC -x c - -shared -fPIC -L$CUDA_LIB/stubs -lcuda -o $WORK/libmpi.so && "
              "LIBRARY=$WORK/libmpi.so FUNCTION=probe " DRY_WITH_DRIVER " probes_for_a_gpu");
    ASSERT_STATUS(ran, 0);
}
