/* Stream capture: which streams and events take part in one, and what CUDA refuses meanwhile. A
 * refusal invalidates the captures that it conflicts with. Each stream here has been entered. */
#ifndef CUW_DRIVER_GRAPHS_CAPTURES_H
#define CUW_DRIVER_GRAPHS_CAPTURES_H

#include "driver/graphs/work.h"

/* Whether work cannot simply be queued: the stream is being captured, or is the legacy stream and
 * would wait for one that is. */
bool sim_is_captured(CUstream stream);
/* For such a stream: makes the work its next node, or else releases it. */
CUresult sim_capture(CUstream stream, sim_work work);

/* Whether the event was last recorded in a capture that is still under way. */
bool sim_event_is_captured(CUevent event);
/* These are for a stream or an event that is being captured. Without `is_external` they only add
 * edges between the capture's streams. */
CUresult sim_capture_record(CUstream stream, CUevent event, bool is_external);
CUresult sim_capture_wait(CUstream stream, const sim_event *event, bool is_external);

/* Before a stream, an event or a context ends. */
void sim_capture_forget_stream(CUstream stream);
void sim_capture_forget_event(CUevent event);
void sim_captures_forget_context(const cuw_sim_context *context);
/* Whether a capture is adding to the graph. */
bool sim_capture_uses(const sim_graph *graph);

/* Each gives the status of a call that cannot be captured. */
CUresult sim_capture_check_stream(CUstream stream);
CUresult sim_capture_check_event(CUevent event);
CUresult sim_capture_check_context(void);
/* One that CUDA calls potentially unsafe, and forbids by the threads' capture modes. */
CUresult sim_capture_check_unsafe(void);

#endif
