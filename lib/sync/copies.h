/* Gives a copy or a fill its place in the happens-before order. */
#ifndef CUW_SYNC_COPIES_H
#define CUW_SYNC_COPIES_H

#include "sync/clocks.h"

/* A transfer between its checks and the return of its call. */
typedef struct {
    const cuw_transfer *transfer;
    cuw_space to, from;
    cuw_returns returns;
    bool captured, joins_devices;
    cuw_queue queue;
    cuw_epoch epoch;
    cuw_clock waited_for; /* What the call waits for. Not set if the call returns at once. */
} cuw_pending_copy;

/* Call this before the real call. The source of a fill counts as device memory. */
void cuw_copies_begin(cuw_pending_copy *copy, const cuw_transfer *transfer,
                      const cuw_attributes *to, const cuw_attributes *from);
/* Call this after the real call has succeeded, unless it was captured. The epoch is then valid. */
void cuw_copies_enqueued(cuw_pending_copy *copy);

#endif
