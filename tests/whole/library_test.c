/* The calls of cuBLAS, cuFFT, cuRAND, cuSOLVER and cuSPARSE. */
#include "whole/twins.h"

#define WITH_LIBRARIES (NEEDS_RUN | MATH_LIBRARIES)
#define ON_CPU (WITH_LIBRARIES | HOST_BACKEND)
#define LIBRARIES " $BUILD/tests/libraries"

/* These are found in every mode. */
static const twins of_operands[] = {
    {"stride_leaves_the_vector", "out-of-bounds",
     "cublasSgemv writes 252 bytes past the end of y (m 64, incy 2)", 23},
    {"batch_leaves_the_array", "out-of-bounds",
     "cufftExecC2C reads 512 bytes past the end of idata", 23},
    {"matrix_lies_on_the_host", "wrong-space", "cublasSgemv needs A to be usable by the device",
     23},
    {"scalar_lies_on_the_device", "wrong-space", "needs alpha to be usable by the host", 23},
    {"numbers_go_to_a_freed_array", "use-after-free", "curandGenerateUniform writes outputPtr", 23},
    {"workspace_is_short", "out-of-bounds", "past the end of work (lwork ", 23},
    {"sparse_values_are_short", "out-of-bounds", "the values of matA (nnz 2)", 23},
    {"handle_stays_on_another_stream", "stream-race", "cublasSscal in stream", 23},
    {"repeated_call_follows_an_event", "stream-race", "cublasSscal in stream", 23},
    {"repeated_call_follows_a_free", "use-after-free", "cublasSscal writes x", 23},
    {"call_is_refused", "cuda-error", "cublasSgemv fails with CUBLAS_STATUS_INVALID_VALUE", 0},
};

TEST_CASES(operands_are_checked, WITH_LIBRARIES, 2 * CUW_COUNT(of_operands)) {
    const char *const commands[2][2] = {{RUN "--dry" LIBRARIES, RUN "--cpu" LIBRARIES},
                                        {RUN LIBRARIES, RUN "--exact" LIBRARIES}};
    check_twins_at_mark(commands[test_on_gpu()][_i % 2], &of_operands[_i / 2], "libraries");
}

static const twins of_values[] = {
    {"input_is_never_written", "uninitialized", "that was read at:\n    #0 input_is_never_written",
     23},
    {"operand_is_a_stale_copy", "stale-copy", "cublasSasum", 0},
    {"destroyed_spectrum_is_used", "uninitialized", "errors 1", 23},
    {"nan_passes_through_a_library", "not-finite", "makes a NaN from 0 / 0", 0},
    {"sparse_index_is_too_large", "out-of-bounds", "is its index base right?", 23},
    {"routine_is_outside_the_table", "unsupported-call", "cublasSrotm is not provided", 23},
    {"result_comes_from_unwritten_memory", "uninitialized",
     "cublasSnrm2 returns a result that was computed from a never-written", 23},
    {"sum_is_never_cleared", "uninitialized", "computed from a never-written", 23},
    {"managed_result_is_read_too_soon", "stream-race", "host code reads", 23},
    {"operand_lies_on_another_device", "kernel-fault", "is it another device's?", 23},
    {"handle_is_used_after_its_end", "use-after-free", "a handle that has been destroyed", 23},
    {"pivots_count_from_zero", "out-of-bounds", "is not between 1 and n", 23},
    {"scalars_and_versions_are_right", NULL, "errors 0, warnings 0"},
    {"call_runs_with_each_launch_of_a_graph", NULL, "errors 0, warnings 0"},
};

TEST_CASES(the_cpu_follows_values_through_calls, ON_CPU, CUW_COUNT(of_values)) {
    check_twins(RUN "--cpu" LIBRARIES, &of_values[_i]);
}

TEST_NEEDING(a_gpu_counts_routines_outside_the_table, WITH_LIBRARIES | GPU) {
    outcome ran = shell(RUN LIBRARIES " routine_is_outside_the_table");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "cublasSrotm");
}

TEST_NEEDING(a_missing_host_library_is_named, ON_CPU) {
    outcome ran = shell("touch $WORK/libopenblas.so.0; LD_LIBRARY_PATH=$WORK:$LD_LIBRARY_PATH " RUN
                        "--cpu" LIBRARIES " blas_handle_leaks");
    ASSERT_HAS(ran.output, "install the package libopenblas0 (Debian, Ubuntu) or libopenblas");
}

TEST_NEEDING(a_stub_that_loads_the_library_reaches_it, ON_CPU) {
    outcome ran =
        shell("echo 'void *dlopen(char *, int), *dlsym(void *, char *); int curandGetVersion(int "
              "*version) {"
              "int (*real)(int *) = dlsym(dlopen(\"libcurand.so.10\", 1), \"curandGetVersion\");"
              "return real(version); }' | $CC -x c - -shared -fPIC -ldl -o $WORK/stub.so && "
              "echo 'int curandGetVersion(int *);"
              "int main() { int version = 0; return curandGetVersion(&version) || !version; }' | "
              "$CC -x c - -x none $WORK/stub.so -o $WORK/main && LD_LIBRARY_PATH=$CUDA_LIB " RUN
              "--dry sh -c '$WORK/main && echo reached'");
    ASSERT_HAS(ran.output, "reached\n");
}

/* Prints each line that differs from the record. A checksum may differ by the rounding of its
 * routine's type, which the line's first letter gives. */
#define COMPARE_WITH_RECORD                                                              \
    "awk 'function size(x) { return x < 0 ? -x : x } "                                   \
    "FILENAME ~ /recorded$/ { wanted[NR] = $0; lines = NR; next } "                      \
    "{ wrong = split(wanted[FNR], fields) != NF; tolerance = /^[SC]/ ? 2e-4 : 1e-9; "    \
    "for (i = 1; i <= NF; i++) wrong += $i ~ /e[-+]/ "                                   \
    "? size($i - fields[i]) > tolerance * (size($i) + 20) : $i \"\" != fields[i] \"\"; " \
    "if (wrong) print $0 \" is not \" wanted[FNR] } "                                    \
    "END { if (FNR != lines) print \"lines are missing\" }' tests/whole/routines.recorded "

TEST_NEEDING(routines_give_the_results_of_a_gpu, WITH_LIBRARIES | CUDA_13) {
    outcome ran = shell(RUN "%s --off=cuda-error $BUILD/tests/routines results $WORK/results "
                            ">/dev/null 2>&1 && " COMPARE_WITH_RECORD "$WORK/results",
                        test_on_gpu() ? "" : "--cpu");
    ck_assert_msg(!*ran.output, "%.3000s", ran.output);
    ASSERT_STATUS(ran, 0);
}

/* A routine with a unit diagonal may leave the end of its vector as it was. */
TEST_NEEDING(an_extent_ends_where_the_routine_stops_writing, ON_CPU) {
    outcome ran =
        shell("$BUILD/bin/cuwarden run --cpu $BUILD/tests/routines extents $WORK/results "
              ">/dev/null 2>&1; echo $?; grep -v '^.t[rbp][ms][vm].* tight' $WORK/results");
    ck_assert_str_eq(ran.output, "23\n");
}
