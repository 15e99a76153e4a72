/* The host's waits, and the checks that are due after one. */
#ifndef CUW_OPS_WAIT_H
#define CUW_OPS_WAIT_H

#include "ops/copy.h"
#include "sync/clocks.h"

/* For a stream, an event or, with neither, the device. */
typedef struct {
    cuw_stream stream;
    const void *event;
    bool every_device;
} cuw_wait;

/* Makes a wait or a query; `real` is null for the backend's wait for the stream or the device. */
CUW_SHARED void cuw_check_wait(cuw_call *call, const cuw_wait *wait, const cuw_real_call *real);

/* For a wait that has been made elsewhere, or, unless `certain`, may have been. */
CUW_SHARED void cuw_waits_note(cuw_call *call, const cuw_wait *wait, bool certain);

/* Waits as the free of a block in that context would. */
cuw_result cuw_waits_like_free(uint32_t context);

/* The same for memory that every device can use. */
cuw_result cuw_waits_like_free_everywhere(uint32_t context);
/* Whether a wait of our own might never end, because the device is waiting for the host. */
bool cuw_waits_may_hang(void);

/* Its work is over, one way or the other. */
void cuw_waits_context_ended(uint32_t context);

/* The host has learnt of all that is in `clock`. */
void cuw_waits_ended(cuw_call *call, const cuw_clock *clock, bool certain);

#endif
