/* Two ranks under each MPI. None is GPU-aware, so on a GPU they pass only pinned buffers. */
#include "whole/twins.h"

static const char *command(int mpi, const char *mode) {
    static char text[512];
    const char *launcher = mpi == MPICH     ? "mpirun.mpich"
                           : mpi == MPI_ABI ? "$MPI_ABI_HOME/bin/mpiexec"
                                            : "OMPI_ALLOW_RUN_AS_ROOT=1 "
                                              "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
                                              "mpirun.openmpi --oversubscribe";
    snprintf(text, sizeof text, "%s -n 2 " RUN "%s $BUILD/tests/halo-%s", launcher,
             test_on_gpu() ? "" : mode,
             mpi == MPICH     ? "mpich"
             : mpi == MPI_ABI ? "abi"
                              : "openmpi");
    return text;
}

static const twins on_device[] = {
    {"count_overruns_the_halo", "out-of-bounds",
     "MPI_Irecv of 260 bytes writes 4 bytes past the end", 23},
    {"send_overtakes_the_packing", "stream-race", "MPI does not wait for any stream", 23},
    {"kernel_reads_the_halo_too_soon", "stream-race", "after the MPI_Irecv that writes it", 23},
    {"edge_is_freed_too_soon", "stream-race",
     "frees a 256-byte device block, with nothing to order it after the MPI_Isend", 23},
    {"freed_block_is_sent", "use-after-free", "MPI_Sendrecv of 256 bytes reads", 23},
    {"interior_is_updated_during_the_exchange", "stream-race",
     "at offset 508, with nothing to order it after the MPI_Send_init", 23},
    {"gather_is_sized_for_one_rank", "out-of-bounds",
     "MPI_Gather of 512 bytes writes 256 bytes past", 23},
    {"displacement_leaves_the_block", "out-of-bounds", "writes 4 bytes past", 23},
    {"column_leaves_the_block", "out-of-bounds", "4 bytes past the end", 23},
    {"wait_for_one_send_is_taken_for_both", "stream-race", "after the MPI_Isend", 23},
    {"later_send_is_stale", "stale-copy", "MPI_Isend reads the host side", 0},
    {"checkpoint_is_stale", "stale-copy", "MPI_File_write_at reads the host side", 0},
    {"infinity_is_sent", "not-finite", "it reached an MPI buffer", 0},
    {"peer_puts_into_a_host_side", NULL, "errors 0"},
    {"every_way_to_end_a_request", NULL, "errors 0"},
    {"collectives_reach_device_memory", NULL, "errors 0"},
};

static const twins with_datatypes[] = {
    {"datatype_joins_arrays", NULL, "errors 0"},
    {"datatype_joins_whole_arrays", NULL, "errors 0"},
    {"datatype_lies_wholly_in_another_array", NULL, "errors 0"},
    {"datatype_joins_a_host_side", "stale-copy", "MPI_Bcast reads the host side", 0},
    {"strides_and_displacements_join_arrays", NULL, "errors 0"},
    {"every_datatype_has_exactly_its_bytes", NULL,
     SUMMARY_HAS "\"unchecked_mpi_buffers\":0,\"scattered_mpi_buffers\":0"},
    {"joined_array_is_overrun", "out-of-bounds", "4 bytes past the end of a 2097152-byte", 23},
    {"joined_array_is_freed", "use-after-free", "MPI_Bcast of 16 bytes", 23},
    {"joined_array_is_changed_during_the_send", "stream-race", "after the MPI_Send_init", 23},
    {"freed_request_keeps_its_joined_arrays", NULL, "for use by host code before the wait"},
    {"column_is_changed_during_the_send", "stream-race", "at offset 164", 23},
    {"gap_is_taken_for_received", "uninitialized", "load_one", 0},
    {"datatype_has_many_pieces", NULL, "not checked: 1 MPI buffer of over 32 pieces"},
    {"forked_child_leaves_device_memory_alone", NULL, "errors 0"},
};

static const twins in_other_calls[] = {
    {"dynamic_window_is_overrun", "out-of-bounds", "not checked: 2 MPI windows", 23},
    {"result_is_used_before_the_flush", "stream-race", "after the MPI_Fetch_and_op", 23},
    {"halo_of_a_neighbour_is_changed", "stream-race", "after the MPI_Ineighbor_alltoall", 23},
    {"displacement_for_a_neighbour_overruns", "out-of-bounds", "writes 4 bytes past", 23},
    {"scatter_in_place_lacks_the_input", "out-of-bounds", "MPI_Reduce_scatter of 16 bytes", 23},
    {"gather_between_groups_overruns", "out-of-bounds", "MPI_Gather of 16 bytes", 23},
    {"packing_overruns", "out-of-bounds", "MPI_Pack of 8 bytes writes 4 bytes past", 23},
    {"file_is_used_before_the_read_ends", "stream-race", "MPI_File_read_at_all_begin", 23},
    {"persistent_sum_is_used_too_soon", "stream-race", "_Allreduce_init that writes it", 23},
    {"large_count_overruns", "out-of-bounds", "MPI_Iallgatherv_c of 24 bytes", 23},
    {"many_requests_are_under_way", NULL, "not checked: 136 MPI requests"},
    {"late_large_send_is_changed", "stream-race", "changed before its request had ended", 23},
    {"program_handles_an_invalid_datatype", NULL, "errors 0"},
};

static const twins in_mpi_4[] = {
    {"partitions_overrun", "out-of-bounds", "MPI_Precv_init of 512 bytes", 23},
    {"exchange_is_used_too_soon", "stream-race", "after the MPI_Isendrecv", 23},
};

/* These faults end a rank, and the launcher then picks the exit status. */
static const twins fatal[] = {
    {"host_reads_a_joined_array_afterwards", "wrong-space"},
    {"host_reads_a_detached_array", "wrong-space"},
    {"rows_overrun_into_another_array", "out-of-bounds"},
    {"displacement_leads_nowhere", "out-of-bounds"},
    {"device_variable_is_overrun", "out-of-bounds"},
    {"job_is_aborted_before_the_wait", "kernel-overflow"},
};

static void check_fatal(int mpi, const twins *pair) {
    check_twins(command(mpi, "--cpu"), &(twins){pair->scenario, NULL, "errors 0"});
    outcome ran = shell("%s %s bug", command(mpi, "--cpu"), pair->scenario);
    ck_assert_msg(ran.status && finding_of(&ran, pair->kind), "%.3000s", ran.output);
}

/* Their results are right even though no kernel runs. */
static const char *const without_kernels[] = {"collectives_reach_device_memory",
                                              "datatype_joins_arrays"};

static const twins pinned[] = {
    {"count_overruns_a_pinned_block", NULL, "not checked: 1 MPI buffer for use by host code"},
    {"datatype_joins_pinned_and_ordinary_memory", NULL, "errors 0"},
    {"send_overtakes_the_download", "stream-race", "after the download in stream", 23},
    {"upload_overtakes_the_receive", "stream-race", "until MPI_Wait or MPI_Test", 23},
    {"host_refills_the_edge_too_soon", "stream-race", "changed before its request had ended", 23},
    {"count_overruns_a_pinned_block", "out-of-bounds", "1 byte past the end of a 3000-byte pinned",
     23},
};

#define SIMULATED(mpi) (NEEDS_RUN | HOST_BACKEND | (mpi))
#define TABLE_UNDER(name, mpi, table)                     \
    TEST_CASES(name, SIMULATED(mpi), CUW_COUNT(table)) {  \
        check_twins(command(mpi, "--cpu"), &(table)[_i]); \
    }
#define UNDER(name, mpi)                                                                     \
    TEST_CASES(name##_is_given_device_memory, SIMULATED(mpi), CUW_COUNT(on_device)) {        \
        check_twins_at_mark(command(mpi, "--cpu"), &on_device[_i], "halo");                  \
    }                                                                                        \
    TABLE_UNDER(name##_is_given_datatypes, mpi, with_datatypes)                              \
    TABLE_UNDER(name##_has_its_other_calls_checked, mpi, in_other_calls)                     \
    TEST_CASES(name##_hides_no_fatal_fault, SIMULATED(mpi), CUW_COUNT(fatal)) {              \
        check_fatal(mpi, &fatal[_i]);                                                        \
    }                                                                                        \
    TEST_CASES(name##_is_given_pinned_memory, NEEDS_RUN | (mpi), CUW_COUNT(pinned)) {        \
        check_twins(command(mpi, "--dry"), &pinned[_i]);                                     \
    }                                                                                        \
    TEST_CASES(name##_reaches_device_memory_in_a_dry_run, SIMULATED(mpi),                    \
               CUW_COUNT(without_kernels)) {                                                 \
        check_twins(command(mpi, "--dry"), &(twins){without_kernels[_i], NULL, "errors 0"}); \
    }

UNDER(open_mpi, OPEN_MPI)
UNDER(mpich, MPICH)
UNDER(standard_abi, MPI_ABI)
TABLE_UNDER(mpich_has_the_calls_of_mpi_4_checked, MPICH, in_mpi_4)
TABLE_UNDER(standard_abi_has_the_calls_of_mpi_4_checked, MPI_ABI, in_mpi_4)

static const twins with_unknown_mpi[] = {
    {"sends_from_the_device", NULL, "not checked: 4 buffers given to an unknown MPI"},
    {"joins_host_and_device", NULL, "not checked: 2 buffers given to an unknown MPI"},
    {"looks_up_a_missing_call", NULL, "MPI_Win_flush_all, which its MPI library does not have"},
};

TEST_CASES(unknown_mpi_works_and_is_counted, SIMULATED(0), CUW_COUNT(with_unknown_mpi)) {
    check_twins(RUN "--cpu $BUILD/tests/unknown-mpi", &with_unknown_mpi[_i]);
}
