/* Handles the calls in which the host waits for the device, and the calls that order streams. */
#ifndef CUW_OPS_WAIT_H
#define CUW_OPS_WAIT_H

#include "core/call.h"
#include "sync/streams.h"

/* Makes a wait or a query. If `real` is null, the backend waits for the stream or the device. */
CUW_SHARED void cuw_check_wait(cuw_call *call, const cuw_wait *wait, const cuw_real_call *real);
/* Records a wait that another call has made. If `certain` is false, the call only may have
 * waited. */
CUW_SHARED void cuw_waits_note(cuw_call *call, const cuw_wait *wait, bool certain);
/* Records that the host knows, or unless `certain` may know, that all work in `clock` has ended. */
void cuw_waits_ended(cuw_call *call, const cuw_clock *clock, bool certain);

/* Waits as the free of a block in that context would. Set `everywhere` for a block that every
 * device can use, whose free waits for all contexts. */
cuw_result cuw_waits_like_free(uint32_t context, bool everywhere);

/* These update the vector clocks through sync/streams.h, and then notify the checkers. */
CUW_SHARED bool cuw_order_wait_event(cuw_stream stream, const void *event);
void cuw_order_wait_stream(cuw_stream stream, cuw_stream earlier);
CUW_SHARED bool cuw_order_unseen(cuw_stream stream, cuw_unseen_order order);
CUW_SHARED bool cuw_order_host_function(cuw_stream stream);
/* Like cuw_order_unseen with CUW_TELLS_HOST, for an order that CUDA guarantees. Such an order
 * cannot hide a missing wait, so it is not counted as unchecked. */
void cuw_order_tell_host(cuw_stream stream);

#endif
