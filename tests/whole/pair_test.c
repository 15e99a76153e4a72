/* Stale copies, and results that another run has recorded. */
#include "whole/twins.h"

static const twins stale[] = {
    {"host_reads_an_old_download", "stale-copy", "host code reads the host side of a 400000-byte",
     0},
    {"host_reads_after_the_device_side_is_freed", "stale-copy", "add(int*, int) wrote it", 0},
    {"old_download_is_written_to_a_file", "stale-copy", "host code reads the host side", 0},
    {"upload_overwrites_results", "stale-copy", "upload overwrites a 4000-byte device block", 0},
    {"download_overwrites_input", "stale-copy", "at offset 28, which has changed", 0},
    {"mirror_is_not_downloaded", "stale-copy", "the host side of \"field\" at offset 0", 0},
    {"host_side_catches_up_through_a_stage", NULL, "errors 0"},
    {"each_side_owns_some_elements", NULL, "errors 0"},
    {"older_side_is_given_up", NULL, "errors 0"},
    {"one_host_array_serves_two", NULL, "errors 0"},
    {"host_side_is_registered_compared_and_freed", NULL, "errors 0"},
};

TEST_CASES(the_older_side_of_a_pair_is_not_to_be_used, NEEDS_RUN, CUW_COUNT(stale)) {
    check_twins(layers_command(true), &stale[_i]);
}

TEST_CASES(replayed_blocks_show_stale_copies_too, NEEDS_RUN, 2 * CUW_COUNT(stale)) {
    const char *on_gpu = layers_command(_i % 2);
    check_twins(test_on_gpu() ? on_gpu : as_gpu_command("", _i % 2 ? "exact=1" : "", "layers"),
                &stale[_i / 2]);
}

/* Under --exact a kernel's other writes are not known, so nothing is said until the next copy. */
TEST_NEEDING(a_host_side_that_catches_up_but_differs_is_newer, NEEDS_RUN | HOST_BACKEND) {
    check_twins(layers_command(true),
                &(twins){"host_side_catches_up_through_a_stage", "stale-copy", "at offset 0", 0});
}

TEST_NEEDING(a_stale_copy_names_both_places, NEEDS_RUN) {
    twins pair = {"kernel_reads_an_old_upload", "stale-copy", "the first write to those pages", 0};
    check_twins_at_mark(layers_command(true), &pair, "layers_pairs");
}

TEST_NEEDING(pairs_that_cannot_be_watched_are_counted, NEEDS_RUN) {
    outcome ran = shell(RUN "%s $BUILD/tests/layers upload_overwrites_results",
                        test_on_gpu() ? "--replay=0" : "--dry");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "without --replay=0, or --cpu");
    ck_assert_int_eq(number_of(record_of(&ran, "summary", 0), "unwatched_pairs"), 1);
}

TEST_NEEDING(a_plain_run_stops_watching_after_many_transfers, NEEDS_RUN | HOST_BACKEND) {
    outcome ran = shell("%s stale_read_follows_many_transfers", as_gpu_command("", "", "layers"));
    ASSERT_HAS(ran.output, "1 mirrored array for stale copies of every element");
    ASSERT_HAS(ran.output, "warnings 0");
    ran = shell("%s stale_read_follows_many_transfers", as_gpu_command("", "exact=1", "layers"));
    finding_of(&ran, "stale-copy");
}

#define GOLDEN " --golden-dir $WORK/golden $BUILD/tests/layers results_are_golden "

/* With a GPU, that records what the CPU then checks. */
TEST_NEEDING(a_later_run_reports_the_first_step_that_differs, NEEDS_RUN) {
    outcome ran = shell("export PMI_RANK=3; " RUN "%s --golden=record" GOLDEN "ok && " RUN
                        "--cpu" GOLDEN "ok && ls $WORK/golden/* && " RUN "--cpu" GOLDEN "bug",
                        test_on_gpu() ? "" : "--cpu");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "field.000000.npy\nfield.000001.npy\nfield.000002.npy\n");
    ASSERT_HAS(ran.output,
               "at step 1 of \"field\", 1 of 200 elements differ, first at (3, 2): 2 against 3");
    ASSERT_HAS(ran.output, "golden/rank3/field.000001.npy");
    ASSERT_LACKS(ran.output, "at step 2");
}

TEST_NEEDING(a_dry_run_records_nothing, NEEDS_RUN) {
    outcome ran = shell(RUN "--dry --golden=record" GOLDEN "ok; ls -R $WORK");
    ASSERT_HAS(ran.output, "kernels have been skipped");
    ASSERT_LACKS(ran.output, "\nfield.");
}
