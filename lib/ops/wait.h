/* The host's waits, and the calls that order streams. */
#ifndef CUW_OPS_WAIT_H
#define CUW_OPS_WAIT_H

#include "core/call.h"
#include "sync/streams.h"

/* Makes a wait or a query; `real` is null for the backend's wait for the stream or the device. */
CUW_SHARED void cuw_check_wait(cuw_call *call, const cuw_wait *wait, const cuw_real_call *real);
/* For a wait that has been made elsewhere, or, unless `certain`, may have been. */
CUW_SHARED void cuw_waits_note(cuw_call *call, const cuw_wait *wait, bool certain);
/* The host has learnt of all that is in `clock`. */
void cuw_waits_ended(cuw_call *call, const cuw_clock *clock, bool certain);

/* Waits as the free of a block in that context would; with `everywhere`, of one that every device
 * can use. */
cuw_result cuw_waits_like_free(uint32_t context, bool everywhere);

/* As in sync/streams.h, and the checkers are told. */
CUW_SHARED bool cuw_order_wait_event(cuw_stream stream, const void *event);
void cuw_order_wait_stream(cuw_stream stream, cuw_stream earlier);
CUW_SHARED bool cuw_order_unseen(cuw_stream stream, cuw_unseen_order order);
CUW_SHARED bool cuw_order_host_function(cuw_stream stream);
/* As CUW_TELLS_HOST, for an order that CUDA promises, and that therefore hides no missing wait. */
void cuw_order_tell_host(cuw_stream stream);

#endif
