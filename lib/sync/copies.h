/* A transfer's place in the order of work. */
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
    cuw_clock waited_for; /* unless it returns at once */
} cuw_pending_copy;

/* Before the real call. A fill comes from the device. */
void cuw_copies_begin(cuw_pending_copy *copy, const cuw_transfer *transfer,
                      const cuw_attributes *to, const cuw_attributes *from);
/* After it has succeeded, unless it was captured. Its epoch is then set. */
void cuw_copies_enqueued(cuw_pending_copy *copy);

#endif
