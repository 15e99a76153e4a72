/* The buffers of a call to MPI. Until its request ends, they are used by work that follows only
 * what the host has waited for.
 *
 * A datatype can join several arrays, so a buffer is a list of pieces. The pieces that belong to
 * one block form a part, which is checked against that block. */
#ifndef CUW_OPS_MPI_MESSAGE_H
#define CUW_OPS_MPI_MESSAGE_H

#include "core/call.h"
#include "device/sim/direct.h"

typedef struct {
    cuw_region region;
    uintptr_t anchor; /* the piece must stay within the array that holds this address */
    bool is_placed;   /* a displacement has put it there, perhaps outside the pointer's array */
} cuw_message_piece;

typedef struct {
    cuw_message_piece *pieces;
    size_t piece_count;
    cuw_region hull; /* from the first byte of the pieces to the last */
    bool in_block;   /* if not, it is ordinary host memory */
    cuw_block block;
    uintptr_t owner; /* the address by which the block was found */
    bool is_open;    /* MPI can reach the simulator's bytes */
    cuw_sim_exposure exposure;
    bool has_digest;
    uint64_t digest;
} cuw_message_part;

typedef struct {
    bool writes;
    uintptr_t pointer;         /* as the program gave it */
    cuw_message_piece *pieces; /* from cuw_heap_alloc; the message owns them */
    size_t piece_count;
    bool keeps_pointer; /* MPI must be given the program's own pointer */

    /* The rest is set here. */
    uintptr_t to_host; /* to be added to the pointer, for MPI to reach the simulator's bytes */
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
    cuw_epoch epoch; /* zero unless it is under way */
} cuw_message;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the part */
#define CUW_EACH_PART(part, buffer)                \
    for (cuw_message_part *part = (buffer)->parts; \
         part && part < (buffer)->parts + (buffer)->part_count; part++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* False if the range holds only ordinary host memory, which MPI may use unchecked. */
CUW_SHARED bool cuw_message_concerns(uintptr_t start, size_t bytes);

/* Checks the buffers' bounds and lifetimes. A faulty call goes ahead, since other ranks wait for
 * it. Each needs a close. */
CUW_SHARED void cuw_message_open(cuw_call *call, cuw_message *message);
/* MPI begins to use them. */
CUW_SHARED void cuw_message_start(cuw_call *call, cuw_message *message);
/* In place of the start, for memory that MPI may use at any time until the close. */
CUW_SHARED void cuw_message_lend(cuw_message *message);
/* Unless the message `has_ended`, MPI keeps its access to the memory for good. */
CUW_SHARED void cuw_message_close(cuw_call *call, cuw_message *message, bool has_ended);
/* Frees the pieces of a closed message. */
CUW_SHARED void cuw_message_destroy(cuw_message *message);

/* Counts a buffer whose bytes are not known, and lets MPI use all memory that it could reach. */
CUW_SHARED void cuw_message_allow_unknown(uintptr_t pointer);

#endif
