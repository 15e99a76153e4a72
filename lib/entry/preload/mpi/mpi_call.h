/* The state of one intercepted MPI call, and the types of the rows in calls.def. As with the
 * driver, every argument is an integer or a pointer, so one signature forwards all calls. */
#ifndef CUW_ENTRY_PRELOAD_MPI_MPI_CALL_H
#define CUW_ENTRY_PRELOAD_MPI_MPI_CALL_H

#include "entry/preload/driver/hook.h"
#include "entry/preload/mpi/layout.h"
#include "entry/preload/mpi/library.h"

typedef struct {
    const mpi_library *library;
    const char *name;
    void *real;
    bool is_large; /* The call is a _c form, whose counts and displacements have 64 bits. */
    /* The int arrays that hook_mpi_narrow has put in place of the program's. They must last until
     * MPI has finished the operation. */
    void *narrowed;
    uintptr_t words[CUW_WORDS];
} mpi_call;

/* How a buffer's bytes follow from the arguments. A peer is a rank that the call exchanges data
 * with. Names in backquotes are members of mpi_buffer. */
typedef enum {
    SHAPE_NONE,
    SHAPE_ONCE,       /* `count` elements */
    SHAPE_SINGLE,     /* one element */
    SHAPE_EACH,       /* `count` elements for each peer */
    SHAPE_VARYING,    /* a count and a displacement for each peer */
    SHAPE_TYPED,      /* a count, a displacement in bytes and a datatype for each peer */
    SHAPE_SUM,        /* the sum of the counts of all peers */
    SHAPE_OWN,        /* this rank's entry among the counts */
    SHAPE_PARTITIONS, /* `count` elements times the argument before it */
    SHAPE_BYTES,      /* `count` bytes, given as an MPI_Aint */
    SHAPE_INT_BYTES,  /* `count` bytes, given as an int unless the call is large */
    SHAPE_PACKED,     /* the packed form of `count` elements, at the position in `displacements` */
    SHAPE_EXTERNAL,   /* the same, in the data representation that the first argument names */
    SHAPE_UNKNOWN     /* the call is an extension whose rules we do not know */
} mpi_shape;

/* When a buffer is used, and who the peers are. */
typedef enum {
    ALWAYS,
    WITH_PEER,     /* unless `rank` is MPI_PROC_NULL */
    FOR_OPERATION, /* the same, and unless the operation, `displacements`, is MPI_NO_OP */
    WITH_ALL,      /* the peers are the group, or the remote group of an intercommunicator */
    IN_OWN_GROUP,  /* the peers are the local group */
    AT_ROOT,       /* at the root, `rank`, whose peers are as for WITH_ALL */
    AT_MEMBERS,    /* at the root's peers, which include the root if it is in their group */
    ELSEWHERE,     /* at the root's peers, but not at the root */
    TO_NEIGHBOURS, /* the peers are the destinations in the communicator's topology */
    FROM_NEIGHBOURS
} mpi_use;

/* One buffer of a call. Each int is the index of an argument. */
typedef struct {
    mpi_shape shape;
    enum { READS, WRITES } does;
    int pointer, count, displacements, type;
    mpi_use when;
    int rank;
} mpi_buffer;

/* An owner is an object other than a request whose calls end a message. A "detail" selects some of
 * the owner's messages. */
typedef enum {
    OWNER_NONE,
    OWNER_EPOCH = 1,  /* a window's one-sided calls; the detail is the target rank */
    OWNER_WINDOW = 2, /* a window's memory; the detail is its address */
    OWNER_FILE = 4    /* a file's split collective */
} mpi_owner_kind;

typedef enum { BY_VALUE, BY_POINTER, AS_LIST } mpi_passing;

/* Which arguments of a call hold an owner's handle and, if there is one, the detail. */
typedef struct {
    unsigned kinds;
    int handle;
    mpi_passing given;
    bool has_detail;
    int detail;
} mpi_owner;

typedef struct {
    enum {
        BLOCKS,   /* The transfer has ended when the call returns. */
        BEGINS,   /* The transfer goes on until its request or its owner ends it. */
        PERSISTS, /* The transfer begins at each MPI_Start. */
        LENDS     /* MPI may use the memory at any time until its request or owner is freed. */
    } timing;
    int request, communicator; /* The indices of these arguments, or 0 if there is none. */
    mpi_owner owner;
    mpi_buffer buffers[CUW_MESSAGE_BUFFERS];
} mpi_transfer;

typedef struct {
    enum { STARTS, ENDS, FREES } does;
    mpi_passing given;
    /* The index of the argument that tells whether any request has completed, or 0. */
    int flag;
    /* Which requests have completed: all, the one at a returned index, or a returned list. */
    enum { ALL, ONE, LISTED } ended;
} mpi_request_call;

/* These handle one kind of row each. They forward the call, and return its status. */
int hook_mpi_transfer(mpi_call *call, const mpi_transfer *row);
int hook_mpi_requests(const mpi_call *call, const mpi_request_call *row);
int hook_mpi_release(const mpi_call *call, const mpi_owner *row);

/* Records that the program has made a datatype that could reach from one array into another. */
void hook_mpi_note_joining_type(void);

/* Returns the bytes that the call uses through a buffer, at absolute addresses. The layout is empty
 * if they all lie in ordinary host memory. */
mpi_layout hook_mpi_describe(const mpi_call *call, const mpi_transfer *row,
                             const mpi_buffer *buffer);
/* Returns the length of the buffer's arrays of counts and displacements, or 0 if the call ignores
 * the buffer. */
int hook_mpi_count_peers(const mpi_call *call, const mpi_transfer *row, const mpi_buffer *buffer);
/* Whether the buffer's displacements have 64 bits. */
static inline bool hook_mpi_has_wide_displacements(bool is_large, const mpi_buffer *buffer) {
    return is_large || (buffer->shape == SHAPE_TYPED && buffer->when >= TO_NEIGHBOURS);
}

/* Converts the arguments of a _c form to those of the plain form. Returns false if a value does not
 * fit in an int. */
bool hook_mpi_narrow(mpi_call *call, const mpi_transfer *row);

#endif
