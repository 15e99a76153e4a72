/* Missing waits under `cuwarden run`. */
#include "whole/twins.h"

static const twins_with everywhere[] = {
    {"--time-budget=100",
     {"every_way_of_waiting", "stream-race", "host code reads a 3000-byte pinned", 23}},
    {"", {"event_recorded_too_early", "stream-race", "cudaStreamWaitEvent", 23}},
    {"",
     {"legacy_stream_orders_only_blocking_ones", "stream-race", "fill in the default stream", 23}},
    {"", {"each_thread_has_its_own_stream", "stream-race", "a thread's default stream", 23}},
    {"", {"destroying_a_stream_is_no_wait", "stream-race", "the earlier fill in stream", 23}},
    {"", {"pageable_upload_returns_early", "stream-race", "may return before", 23}},
    {"", {"columns_in_two_streams", "stream-race", "that writes it", 23}},
    {"", {"ordered_free_on_another_stream", "stream-race", "frees a 3000-byte", 23}},
    {"", {"plain_free_of_ordered_block", "stream-race", "does not wait", 23}},
    {"", {"bytes_beside_a_transfer", "stream-race", "host code writes", 23}},
    {"", {"host_functions_use_the_buffer", NULL, "errors 0"}},
    {"", {"host_function_signals_the_host", NULL, "errors 0"}},
    {"--time-budget=0", {"watch_backs_off", NULL, SUMMARY_HAS "\"unwatched_transfers\":96,"}},
    {"", {"output_before_the_download_ends", "stream-race", "host code reads", 23}},
    {"--pinpoint", {"host_function_waits_for_its_caller", NULL, "errors 0"}},
};

TEST_CASES(a_missing_wait_is_found_whatever_the_timing, NEEDS_HOOKS, CUW_COUNT(everywhere)) {
    check_twins_with(runtime_command, &everywhere[_i]);
}

static const twins with_kernels[] = {
    {"upload_beside_a_kernel", "stream-race", "WARNING: cuwarden: stream-race: upload", 0},
    {"download_beside_a_writing_kernel", "stream-race",
     "has been seen to store through that argument", 23},
    {"allocation_beside_a_kernel_that_waits", NULL, ": 1 block without a red zone"},
    {"graph_orders_its_stream", "stream-race", "that writes it", 23},
    {"kernel_signals_through_pinned_memory", NULL, "errors 0"},
};

TEST_CASES(kernels_and_graphs_take_part_in_the_order, NEEDS_RUN, CUW_COUNT(with_kernels)) {
    check_twins(gpu_command(""), &with_kernels[_i]);
}

TEST_NEEDING(a_blocking_copy_orders_both_devices, NEEDS_RUN | OPT_IN_ON_GPU) {
    check_twins(runtime_command(""),
                &(twins){"copy_between_devices", "stream-race", "copy in", 23});
}

TEST_NEEDING(work_too_old_to_keep_is_counted, NEEDS_RUN) {
    outcome ran =
        check_twins(runtime_command(""), &(twins){"history_is_bounded", NULL, "errors 0"});
    ck_assert_int_gt(number_of(record_of(&ran, "summary", 0), "forgotten_work"), 0);
}
