/* The buffers of a call to MPI. Until its request ends, they are used by work that follows only
 * what the host has waited for. */
#ifndef CUW_OPS_MESSAGE_H
#define CUW_OPS_MESSAGE_H

#include "core/call.h"

typedef enum {
    CUW_USES_NOTHING,
    CUW_USES_REGION, /* every byte of it */
    CUW_USES_PART,   /* its first and last bytes, and some between them */
    CUW_USES_BLOCK   /* any bytes of the pointer's block */
} cuw_buffer_use;

typedef struct {
    cuw_buffer_use use;
    bool writes;
    uintptr_t pointer; /* as the program gave it */
    cuw_region region;
    cuw_region loan; /* host memory that may be a side of a pair, whether or not `use` is set */
    bool reads_loan; /* every byte of it, and writes none */

    /* The rest is set here. */
    uintptr_t to_host; /* to be added to the pointer, for MPI to reach the simulator's bytes */
    bool is_open, has_digest;
    uint64_t digest;
    cuw_block block;
} cuw_message_buffer;

typedef struct {
    const char *name;
    bool outlives_call;
    cuw_message_buffer buffers[2];

    const cuw_stack *stack;
    bool has_loans;  /* that its close is to end */
    cuw_epoch epoch; /* zero unless it is under way */
} cuw_message;

/* Checks the buffers' bounds and lifetimes. A faulty call goes ahead, since other ranks wait for
 * it. Each needs a close. */
CUW_SHARED void cuw_message_open(cuw_call *call, cuw_message *message);
/* MPI begins to use them. */
CUW_SHARED void cuw_message_start(cuw_call *call, cuw_message *message);
CUW_SHARED void cuw_message_close(cuw_call *call, cuw_message *message);
/* In place of those two, for buffers that MPI may use at any time from now on. */
CUW_SHARED void cuw_message_abandon(const cuw_message *message);

#endif
