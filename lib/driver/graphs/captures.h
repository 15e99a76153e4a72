/* Stream capture: which streams and events take part in a capture, and which calls CUDA refuses
 * during one. A refused call invalidates the captures that it conflicts with. Every stream passed
 * to these functions must have been through sim_enter_stream. */
#ifndef CUW_DRIVER_GRAPHS_CAPTURES_H
#define CUW_DRIVER_GRAPHS_CAPTURES_H

#include "driver/graphs/work.h"

/* Whether work cannot simply be queued, because the stream is being captured, or is the legacy
 * stream and would wait for a captured stream. */
bool sim_is_captured(CUstream stream);
/* Adds the work as the next node of a stream for which sim_is_captured is true. Releases the work
 * on failure. */
CUresult sim_capture(CUstream stream, sim_work work);

/* Whether the event was last recorded in a capture that is still under way. */
bool sim_event_is_captured(CUevent event);
/* Record or wait for an event when the stream or the event is being captured. With `is_external`
 * they add an event node. Without it they only add dependencies between the capture's streams. */
CUresult sim_capture_record(CUstream stream, CUevent event, bool is_external);
CUresult sim_capture_wait(CUstream stream, const sim_event *event, bool is_external);

/* Call these before a stream, an event or a context is destroyed. */
void sim_capture_forget_stream(CUstream stream);
void sim_capture_forget_event(CUevent event);
void sim_captures_forget_context(const cuw_sim_context *context);
/* Whether a capture is adding to the graph, or to a child graph within it. */
bool sim_capture_uses(const sim_graph *graph);

/* These are for calls that cannot be captured. Each returns CUDA's error if the stream, the event
 * or the current context takes part in a capture. */
CUresult sim_capture_check_stream(CUstream stream);
CUresult sim_capture_check_event(CUevent event);
CUresult sim_capture_check_context(void);
/* The same check for a call that CUDA classes as "potentially unsafe". The capture modes of the
 * threads decide whether such a call is forbidden. */
CUresult sim_capture_check_unsafe(void);

#endif
