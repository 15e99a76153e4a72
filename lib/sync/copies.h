/* When a transfer ends, by CUDA's documentation of "API synchronization behavior". */
#ifndef CUW_SYNC_COPIES_H
#define CUW_SYNC_COPIES_H

#include "checkers/race/watch.h"
#include "core/address.h"
#include "core/call.h"
#include "sync/clocks.h"

/* A transfer between its checks and the return of its call. */
typedef struct {
    const cuw_transfer *transfer;
    const cuw_address_info *places; /* of its destination, and of a copy's source */
    enum {
        CUW_RETURNS_AT_ONCE,
        CUW_RETURNS_WHEN_STAGED, /* the stream's earlier work has ended, but the copy may not have
                                  */
        CUW_RETURNS_PERHAPS_WHEN_DONE,
        CUW_RETURNS_WHEN_DONE
    } returns;
    bool captured;
    cuw_queue queue;
    cuw_epoch epoch;
    cuw_watch paused; /* of a download into its source */
    cuw_clock waited_for;
} cuw_pending_copy;

/* Before the real call, and after it has succeeded. */
void cuw_copies_begin(cuw_pending_copy *flight, const cuw_transfer *transfer,
                      const cuw_address_info *places);
void cuw_copies_end(cuw_call *call, cuw_pending_copy *flight);

#endif
