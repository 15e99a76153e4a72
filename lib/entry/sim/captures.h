/* Stream capture: which streams and events take part in one, and what CUDA refuses meanwhile. A
 * refusal invalidates the captures that it conflicts with. Streams are never null, and every
 * failure becomes the thread's last error. */
#ifndef CUW_ENTRY_SIM_CAPTURES_H
#define CUW_ENTRY_SIM_CAPTURES_H

#include "entry/sim/graphs.h"

/* A null graph asks for a new one. */
cudaError_t sim_capture_begin(cuw_stream stream, enum cudaStreamCaptureMode mode, cudaGraph_t graph,
                              const cudaGraphNode_t *dependencies, size_t count);
cudaError_t sim_capture_end(cuw_stream stream, cudaGraph_t *graph);

/* Whether work cannot simply be queued: the stream is being captured, or is the legacy stream and
 * would wait for one that is. */
bool sim_is_captured(cuw_stream stream);
/* For such a stream: makes the work its next node, or else releases it. */
cudaError_t sim_capture(cuw_stream stream, sim_work work);

/* These two return whether the call is a capture's business, and then set its status. Without
 * `is_external` they only add edges between the capture's streams. */
bool sim_capture_record(cuw_stream stream, cudaEvent_t event, bool is_external, cudaError_t *error);
bool sim_capture_wait(cuw_stream stream, cudaEvent_t event, bool is_external, cudaError_t *error);

/* Before a stream or an event is destroyed. */
void sim_capture_forget_stream(cuw_stream stream);
void sim_capture_forget_event(cudaEvent_t event);

/* Each gives the status of a call that cannot be captured. */
cudaError_t sim_capture_check_stream(cuw_stream stream);
cudaError_t sim_capture_check_event(cudaEvent_t event);
cudaError_t sim_capture_check_device(void);
/* One that CUDA calls potentially unsafe, and forbids by the threads' capture modes. */
cudaError_t sim_capture_check_unsafe(void);

typedef struct {
    enum cudaStreamCaptureStatus status;
    unsigned long long id;
    cudaGraph_t graph;
    sim_nodes last; /* what the next node will depend on; valid until the stream's next call */
    const cudaGraphEdgeData *edges; /* as many, all plain */
} sim_capture_info;

cudaError_t sim_capture_describe(cuw_stream stream, sim_capture_info *info);
cudaError_t sim_capture_depend(cuw_stream stream, const cudaGraphNode_t *nodes, size_t count,
                               bool replaces);

#endif
