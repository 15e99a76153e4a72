/* Checks the buffers of an MPI call. Until its request ends, the call counts as asynchronous work
 * on those buffers. That work is ordered only after the work that the host has already waited for.
 *
 * A datatype can join several arrays, so a buffer is a list of pieces. The pieces that belong to
 * one block form a part, which is checked against that block. */
#ifndef CUW_OPS_MPI_MESSAGE_H
#define CUW_OPS_MPI_MESSAGE_H

#include "core/call.h"
#include "device/sim/direct.h"

typedef struct {
    cuw_region region;
    uintptr_t anchor; /* The piece must stay within the array that contains this address. */
    bool is_placed;   /* A displacement positions the piece, perhaps outside the pointer's array. */
} cuw_message_piece;

typedef struct {
    cuw_message_piece *pieces;
    size_t piece_count;
    cuw_region hull; /* The range from the first byte of the pieces to the last. */
    bool in_block;   /* False for ordinary host memory. */
    cuw_block block;
    uintptr_t owner; /* The address by which the block was found. */
    bool is_open;    /* MPI has access to the simulator's storage for this part. */
    cuw_sim_exposure exposure;
    bool has_digest;
    uint64_t digest;
} cuw_message_part;

typedef struct {
    bool writes;
    uintptr_t pointer;         /* The pointer that the program passed. */
    cuw_message_piece *pieces; /* Allocated with cuw_heap_alloc, and owned by the message. */
    size_t piece_count;
    bool keeps_pointer; /* MPI must be given the program's own pointer. */

    /* cuw_message_open sets the remaining fields. */
    /* The offset from `pointer` to the simulator's storage, which MPI is given. */
    uintptr_t to_host;
    cuw_message_part *parts;
    size_t part_count;
} cuw_message_buffer;

enum { CUW_MESSAGE_BUFFERS = 3 };

typedef struct {
    const char *name;
    bool outlives_call;
    cuw_message_buffer buffers[CUW_MESSAGE_BUFFERS];

    const cuw_stack *stack;
    enum { CUW_MESSAGE_IDLE, CUW_MESSAGE_STARTED, CUW_MESSAGE_LENT } use;
    cuw_epoch epoch; /* Zero unless the message is in progress. */
} cuw_message;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the part */
#define CUW_EACH_PART(part, buffer)                \
    for (cuw_message_part *part = (buffer)->parts; \
         part && part < (buffer)->parts + (buffer)->part_count; part++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns false if the range holds only ordinary host memory, which MPI may use unchecked. */
CUW_SHARED bool cuw_message_needs_check(uintptr_t start, size_t bytes);

/* Checks the buffers' bounds and lifetimes. A faulty call still goes ahead, because other ranks are
 * waiting for it. Every open needs a matching cuw_message_close. */
CUW_SHARED void cuw_message_open(cuw_call *call, cuw_message *message);
/* Records that MPI begins to use the buffers. */
CUW_SHARED void cuw_message_start(cuw_call *call, cuw_message *message);
/* Replaces cuw_message_start for memory that MPI may use at any time until the close, such as a
 * window. */
CUW_SHARED void cuw_message_lend(cuw_message *message);
/* Ends the checks of a message. Unless it `has_ended`, MPI keeps its access to the memory for the
 * rest of the run. */
CUW_SHARED void cuw_message_close(cuw_call *call, cuw_message *message, bool has_ended);
/* Frees the pieces of a closed message. */
CUW_SHARED void cuw_message_destroy(cuw_message *message);

/* Counts a buffer whose extent is unknown as unchecked, and lets MPI use all memory that the buffer
 * could cover. */
CUW_SHARED void cuw_message_allow_unknown(uintptr_t pointer);

#endif
