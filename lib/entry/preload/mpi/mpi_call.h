/* A call to MPI on its way through us. Nothing here is built against one MPI: as with the driver,
 * every argument is an integer or a pointer, and so one signature forwards them all. */
#ifndef CUW_ENTRY_PRELOAD_MPI_MPI_CALL_H
#define CUW_ENTRY_PRELOAD_MPI_MPI_CALL_H

#include "entry/preload/hook.h"
#include "ops/message.h"

/* What differs between Open MPI and the family of MPICH. */
typedef struct {
    size_t handle_bytes; /* 0 for any other MPI */
    int no_process;      /* MPI_PROC_NULL */
    int (*type_size)(uintptr_t type, long long *bytes);
    int (*type_extent)(uintptr_t type, intptr_t *start, intptr_t *bytes);
    int (*type_true_extent)(uintptr_t type, intptr_t *start, intptr_t *bytes);
    int (*size)(uintptr_t communicator, int *size);
    int (*rank)(uintptr_t communicator, int *rank);
    int (*is_inter)(uintptr_t communicator, int *flag);
} mpi_library;

typedef struct {
    const mpi_library *library;
    const char *name;
    void *real;
    uintptr_t words[HOOK_WORDS];
} mpi_call;

/* Where a buffer's description lies among the arguments. */
typedef struct {
    enum {
        MPI_SHAPE_NONE,
        MPI_SHAPE_ONCE,
        MPI_SHAPE_EACH,
        MPI_SHAPE_VARYING,
        MPI_SHAPE_SOME
    } shape;
    int pointer, count, displacements, type;
    /* The last three are for collectives, and need a communicator of one group. */
    enum { ALWAYS, WITH_PEER, IN_GROUP, AT_ROOT, ELSEWHERE } when;
    int rank;
} mpi_buffer;

typedef struct {
    enum { BLOCKS, GIVES_REQUEST, PERSISTS, ENDS_UNSEEN } ending;
    int request, communicator;
    mpi_buffer buffers[2]; /* what it reads, and what it writes */
} mpi_transfer;

typedef struct {
    enum { STARTS, ENDS, FREES } does;
    enum { BY_VALUE, BY_POINTER, AS_LIST } given;
    int flag;
    enum { ALL, ONE, LISTED } ended;
} mpi_request_call;

/* These make the real call, and return its status. */
int hook_mpi_transfer(mpi_call *call, const mpi_transfer *row);
int hook_mpi_requests(const mpi_call *call, const mpi_request_call *row);

/* The bytes that the call uses through that buffer. */
cuw_message_buffer hook_mpi_describe(const mpi_call *call, const mpi_transfer *row, bool writes);

/* Keeps a copy of the message under the request at that address. False if memory has run out. */
bool hook_mpi_remember(const mpi_library *library, uintptr_t request, const cuw_message *message,
                       bool persists);

#endif
