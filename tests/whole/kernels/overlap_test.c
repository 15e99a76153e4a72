/* Races of kernels with other streams and with the host, found from their accesses. */
#include "whole/twins.h"

static const char *program(void) {
    return test_on_gpu() ? RUN "$BUILD/tests/accesses" : RUN "--cpu $BUILD/tests/accesses-shared";
}

static const twins overlaps[] = {
    {"kernels_in_two_streams", "stream-race", "a 4096-byte device block at offset 0, with", 23},
    {"fill_beside_a_kernel", "stream-race", "ERROR: cuwarden: stream-race: fill in stream", 23},
    {"race_late", "stream-race", "at offset 124,", 23},
    {"index_list_reaches_the_halo", "stream-race", "reads a 256-byte device block at offset 160",
     23},
    {"streams_add_to_a_variable", "stream-race", "the device variable \"total\"", 23},
    {"kernels_signal_each_other", NULL, "errors 0"},
    {"kernel_polls_a_flag_that_a_copy_sets", NULL, "errors 0"},
    {"address_is_reused_in_another_stream", NULL, "errors 0"},
};

TEST_CASES(bytes_that_two_streams_touch_are_an_error, NEEDS_RUN, CUW_COUNT(overlaps)) {
    check_twins_at_mark(program(), &overlaps[_i], "overlaps");
}

TEST_CASES(replayed_blocks_show_those_races_too, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(overlaps)) {
    check_twins_at_mark(as_gpu_command("", "", "accesses-shared"), &overlaps[_i], "overlaps");
}

static const char *const late_reads[] = {"host_reads_a_finished_download",
                                         "host_reads_a_download_that_was_uploaded_again"};

TEST_CASES(a_missing_wait_is_found_however_late_the_host_reads, NEEDS_RUN, CUW_COUNT(late_reads)) {
    check_twins(program(), &(twins){late_reads[_i], "stream-race", "host code reads", 23});
}

static const twins on_the_cpu[] = {
    {"host_reads_pinned_results", "stream-race", "host code reads a 128-byte pinned", 23},
    {"host_reads_managed_results", "stream-race", "makes its access at:\n    #0 raise_part(", 23},
    {"host_reads_one_member_of_each", "stream-race", "managed block at offset 16388,", 23},
    {"host_and_kernel_share_a_counter", "stream-race", "host code writes a 4-byte managed", 23},
    {"constant_is_set_under_a_kernel", "stream-race", "the device variable \"step_size\"", 23},
};

TEST_CASES(the_cpu_also_sees_host_code_and_constants, NEEDS_RUN | HOST_BACKEND,
           CUW_COUNT(on_the_cpu)) {
    check_twins(program(), &on_the_cpu[_i]);
}

/* Only --cpu knows what a kernel does with the values that it reads. */
static const twins idioms[] = {{"kernel_polls_atomically_what_a_fill_sets", NULL, "errors 0"},
                               {"result_is_read_beside_a_swap", "stream-race", "copy_one(", 23}};

TEST_CASES(only_an_idiom_excuses_accesses_of_two_streams, NEEDS_RUN | HOST_BACKEND,
           CUW_COUNT(idioms)) {
    check_twins(RUN "--cpu $BUILD/tests/accesses-shared", &idioms[_i]);
}
