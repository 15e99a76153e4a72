/* The summary names a limit of the checks when the run has met it, and only then. */
#include "whole/twins.h"

typedef struct {
    const char *scenario, *words;
} limit;

static void check_limit(bool sees_accesses, const limit *row) {
    outcome ran = shell("%s %s ok", layers_command(sees_accesses), row->scenario);
    ASSERT_STATUS(ran, 0);
    ASSERT_LACKS(ran.output, "not checked");
    ran = shell("%s %s bug", layers_command(sees_accesses), row->scenario);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, row->words);
}

static const limit everywhere[] = {
    {"copy_from_a_static_array", "not checked: 1 host array of unknown size\n"},
    {"transfer_shares_its_page", "not checked: 1 transfer or kernel for races with host code\n"},
    {"host_function_hides_order",
     "not checked: 1 call whose order cannot be seen, for missing waits\n"},
    {"many_fills_are_unfinished", "operations too old to search for races\n"},
};

TEST_CASES(a_limit_is_named_when_it_applies, NEEDS_RUN, CUW_COUNT(everywhere)) {
    check_limit(false, &everywhere[_i]);
}

static const limit on_the_cpu[] = {
    {"block_is_managed", "not checked: 1 managed block for unwritten values\n"},
    {"host_writes_beside_a_kernel", "not checked: 1 transfer or kernel for races with host code\n"},
    {"host_writes_the_older_side", "not checked: 1 mirrored array for stale copies of every"},
};

TEST_CASES(so_is_a_limit_of_the_cpu, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(on_the_cpu)) {
    check_limit(true, &on_the_cpu[_i]);
}

TEST_NEEDING(a_gpu_does_not_compare_every_byte_of_two_kernels, NEEDS_RUN | GPU) {
    check_limit(false,
                &(limit){"kernels_run_side_by_side", "1 launch concurrent with other streams"});
}

TEST_NEEDING(the_merged_report_names_the_limits_too, NEEDS_RUN) {
    outcome ran = shell("(%s copy_from_a_static_array; %s sub_block_is_returned_during_a_capture) "
                        "2>$WORK/text; $BUILD/bin/cuwarden report $WORK/logs",
                        layers_command(false), layers_command(false));
    ASSERT_HAS(ran.output, "1 host array of unknown size");
    ASSERT_HAS(ran.output, "1 operation that the logs name under unchecked_calls");
}

/* Not every GPU supports such a registration. */
TEST_NEEDING(the_device_may_not_write_what_is_registered_read_only, NEEDS_RUN | HOST_BACKEND) {
    check_twins(layers_command(false), &(twins){"download_into_read_only_registration",
                                                "wrong-space", "read-only host memory", 23});
}
