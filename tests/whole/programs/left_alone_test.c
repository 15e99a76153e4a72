/* Signals, threads, files, descriptors and libraries around the checked calls. */
#include "whole/twins.h"

static const twins_with everywhere[] = {
    {"--time-budget=100", {"timer_writes_while_watches_come_and_go", NULL, "errors 0"}},
    {"", {"small_stack", "out-of-bounds", "#0 calls_on_a_small_stack", 23}},
    {"", {"two_uploads_of_one_buffer", "stream-race", "host code writes", 23}},
    {"--time-budget=100", {"every_kind_of_output", "stream-race", "errors 7,", 23}},
    {"", {"blocking_copies_made_synchronous", "stream-race", "may return before", 23}},
    {"", {"peer_copy_within_a_device", "stream-race", "errors 2,", 23}},
    {"", {"launch_attribute_records_the_event", "stream-race", "errors 2,", 23}},
    {"", {"batch_reads_its_source_in_the_call", "stream-race", "that reads it", 23}},
    {"", {"work_queues_behind_a_host_function", NULL, "errors 0"}},
    {"", {"queued_copy_with_all_signals_blocked", NULL, "errors 0"}},
    {"--fence", {"any_size_suits_a_texture", NULL, "errors 0"}},
    {"", {"kernels_know_their_architecture", NULL, "errors 0"}},
};

TEST_CASES(a_correct_program_is_left_alone, NEEDS_RUN, CUW_COUNT(everywhere)) {
    check_twins_with(runtime_command, &everywhere[_i]);
}

/* CUDA keeps the addresses of pinned memory for itself. */
TEST_NEEDING(a_released_address_may_be_the_programs_own, NEEDS_RUN | HOST_BACKEND) {
    check_twins(runtime_command(""),
                &(twins){"own_pages_where_a_block_was", "use-after-free", "freed memory", 23});
}

static const twins on_gpu[] = {
    {"one_block_made_synchronous", "stream-race", "may return before", 23},
    {"green_context_shares_the_primary_one", "stream-race", "errors 1,", 23},
};

TEST_CASES(the_drivers_own_ways_to_order_work_count, NEEDS_RUN | GPU, CUW_COUNT(on_gpu)) {
    check_twins(runtime_command(""), &on_gpu[_i]);
}

TEST_NEEDING(the_quarantine_gives_way_to_a_stream, NEEDS_RUN | GPU | WHOLE_CARD) {
    check_twins(runtime_command("--summary=0"), &(twins){"streams_on_a_full_card", NULL, ""});
}

/* On a GPU the runtime refuses them by itself. The statuses are the same. */
TEST_NEEDING(a_launch_that_no_gpu_accepts_gets_cudas_status, NEEDS_RUN) {
    check_twins(runtime_command(""), &(twins){"impossible_launches", NULL, "errors 0"});
    outcome ran = shell("%s impossible_launches", runtime_command(""));
    ASSERT_STATUS(ran, 0);
    if (!test_on_gpu()) {
        ASSERT_HAS(ran.output, "WARNING: cuwarden: cuda-error: nothing() is not launched, because "
                               "its grid is (1,65536,1)");
        ASSERT_HAS(ran.output, "warnings 6");
    }
}

TEST_NEEDING(jemallocs_own_calls_leave_no_stale_size, NEEDS_RUN | HOST_BACKEND) {
    check_twins(RUN "--dry sh -c 'LD_PRELOAD=$LD_PRELOAD:$($CC -print-file-name=libjemalloc.so.2 "
                    "-B$DEPS_LIB) exec \"$0\" \"$@\"' $BUILD/tests/runtime-shared",
                &(twins){"jemalloc_resizes_and_frees", NULL, "errors 0"});
}

TEST_NEEDING(thrust_runs_dry_on_the_default_architecture, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("printf '#include <thrust/device_vector.h>\\n"
              "int main() { thrust::device_vector<int> v(100, 1); }' >$WORK/a.cu; "
              "$NVCC -w -cudart shared -L$CUDA_LIB $WORK/a.cu -o $WORK/a && " RUN "--dry $WORK/a");
    ASSERT_STATUS(ran, 0);
    ck_assert_int_eq(number_of(record_of(&ran, "summary", 0), "skipped_launches"), 1);
}

#define API(options)                                                \
    "CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs:" options \
    " $BUILD/tests/signals_and_threads "

static const struct {
    const char *command;
    int status;
    const char *text;
} api_runs[] = {
    {API("dump_signal=term") "forked_child_is_terminated ok", 0, "errors 0"},
    {API("dump_signal=term") "forked_child_is_terminated", 0, "the live device blocks are"},
    {API("") "cancelled_thread_reports", 23, "errors 2,"},
    {API("") "handler_leaves_by_longjmp", 23, "errors 4,"},
    {API("") "fault_on_a_small_signal_stack", 23, "#0 fault_on_a_small_signal_stack"},
};

TEST_CASES(the_api_survives_its_surroundings, NO_SANITIZER, CUW_COUNT(api_runs)) {
    outcome ran = shell("%s", api_runs[_i].command);
    ASSERT_STATUS(ran, api_runs[_i].status);
    ASSERT_HAS(ran.output, api_runs[_i].text);
}

TEST_CASES(a_child_without_descriptors_still_fails_the_run, NEEDS_RUN | HOST_BACKEND, 2) {
    outcome ran = shell(RUN "--dry $BUILD/tests/signals_and_threads child_has_no_descriptors %s",
                        _i ? "ok" : "");
    ASSERT_STATUS(ran, 23);
    ASSERT_LACKS(ran.output, "is false");
    ck_assert_str_eq(text_of(top_frame(finding_of(&ran, "null-pointer"), "fault"), "function"),
                     "misuse");
    ck_assert_ptr_nonnull(record_of(&ran, "summary", 0));
}

TEST_NEEDING(a_library_is_not_blamed_on_the_one_that_had_its_address, NO_SANITIZER | HOST_BACKEND) {
    outcome ran =
        shell("for n in one two; do $CC -g -fPIC -shared -Iinclude tests/programs/api/plugin.c "
              "-o $WORK/lib$n.so; done; echo leak:libone >$WORK/s; "
              "FIRST=$WORK/libone.so SECOND=$WORK/libtwo.so " API(
                  "suppressions=$WORK/s") "libraries_take_turns");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "errors 1, warnings 0, suppressed 1");
    ASSERT_HAS(text_of(top_frame(finding_of(&ran, "leak"), "allocation"), "module"), "libtwo.so");
}

/* Lists each function whose documentation names that status, and that hooks.def lacks. */
TEST_NEEDING(every_call_that_can_run_out_of_memory_is_hooked, TOOLKIT) {
    outcome ran =
        shell("awk '/^\\/\\*\\*/ { can = 0 } /::CUDA_ERROR_OUT_OF_MEMORY/ { can = 1 } "
              "can && match($0, /CUDAAPI cu[A-Za-z0-9_]+/) { print substr($0, RSTART + 8, "
              "RLENGTH - 8); can = 0 }' ${CUDA_INCLUDE#* }/cuda.h >$WORK/all; for name in $(cat "
              "$WORK/all); do grep -qE \"\\($name(_v.)?,\" lib/entry/preload/driver/hooks.def || "
              "echo $name; done; test $(wc -l <$WORK/all) -gt 20");
    ASSERT_STATUS(ran, 0);
    ck_assert_str_eq(ran.output, "");
}
