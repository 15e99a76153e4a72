/* Two ranks under each MPI. Neither is GPU-aware, so on a GPU they pass only pinned buffers. */
#include "whole/twins.h"

static const char *command(int mpi, const char *mode) {
    static char text[512];
    snprintf(text, sizeof text, "%s -n 2 " RUN "%s $BUILD/tests/halo-%s",
             mpi == MPICH ? "mpirun.mpich"
                          : "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
                            "mpirun.openmpi --oversubscribe",
             test_on_gpu() ? "" : mode, mpi == MPICH ? "mpich" : "openmpi");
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
    {"column_leaves_the_block", "out-of-bounds", SUMMARY_HAS "MPI buffers with gaps", 23},
    {"wait_for_one_send_is_taken_for_both", "stream-race", "after the MPI_Isend", 23},
    {"later_send_is_stale", "stale-copy", "MPI_Isend reads the host side", 0},
    {"checkpoint_is_stale", "stale-copy", "MPI_File_write_at reads the host side", 0},
    {"peer_puts_into_a_host_side", NULL, "errors 0"},
    {"every_way_to_end_a_request", NULL, "errors 0"},
    {"collectives_reach_device_memory", NULL, SUMMARY_HAS "\"MPI_Reduce_scatter_block\":2"},
};

static const twins pinned[] = {
    {"datatype_joins_pinned_and_ordinary_memory", NULL, "errors 0"},
    {"send_overtakes_the_download", "stream-race", "after the download in stream", 23},
    {"upload_overtakes_the_receive", "stream-race", "until MPI_Wait or MPI_Test", 23},
    {"host_refills_the_edge_too_soon", "stream-race", "changed before its request had ended", 23},
    {"count_overruns_a_pinned_block", "out-of-bounds", "1 byte past the end of a 3000-byte pinned",
     23},
};

#define UNDER(name, mpi)                                                                        \
    TEST_CASES(name##_is_given_device_memory, NEEDS_RUN | HOST_BACKEND | (mpi),                 \
               CUW_COUNT(on_device)) {                                                          \
        check_twins_at_mark(command(mpi, "--cpu"), &on_device[_i], "halo");                     \
    }                                                                                           \
    TEST_CASES(name##_is_given_pinned_memory, NEEDS_RUN | (mpi), CUW_COUNT(pinned)) {           \
        check_twins(command(mpi, "--dry"), &pinned[_i]);                                        \
    }                                                                                           \
    TEST_NEEDING(name##_reaches_device_memory_in_a_dry_run, NEEDS_RUN | HOST_BACKEND | (mpi)) { \
        check_twins(command(mpi, "--dry"),                                                      \
                    &(twins){"collectives_reach_device_memory", NULL, "errors 0"});             \
    }

UNDER(open_mpi, OPEN_MPI)
UNDER(mpich, MPICH)
