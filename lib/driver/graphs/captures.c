/* Builds graphs by stream capture.
 *
 * A capture starts in one stream, its origin. Its members are streams and events, and each member
 * has the set of nodes that later work must depend on. Captured work becomes a node that depends on
 * its stream's set, and then replaces that set. Recording an event copies the stream's set to the
 * event. Waiting for the event adds the event's set to the waiting stream's, and makes that stream
 * a member. When the capture ends, every branch must have been joined back to the origin. */
#include "driver/graphs/captures.h"

typedef struct capture capture;

/* A stream of a capture, or an event that was last recorded in one. */
typedef struct member {
    /* Used only for a stream. It comes first, so that its address is the member's. */
    cuw_sim_capture_mark mark;
    struct member *next;
    capture *in;
    CUevent event; /* Null for a stream. */
    bool is_blocking;
    const cuw_sim_context *context;
    sim_nodes last; /* The nodes that the next node will depend on. */
    void *listing;  /* The handles of those nodes, as last given to the program. */
} member;

struct capture {
    capture *next;
    unsigned long long id;
    sim_graph *graph;
    member *origin;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool owns_graph, is_invalid;
};

static member *members;
static capture *captures;

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static member *find_stream(CUstream stream) {
    CUW_ASSERT_LOCKED(CUW_LOCK_DRIVER);
    return (member *)cuw_queues_capture_mark(stream);
}

static member *find_event(CUevent event) {
    member *found;
    LL_SEARCH_SCALAR(members, found, event, event);
    return found;
}

/* Adds either a stream or an event to the capture. Returns null if memory has run out. */
static member *join(capture *in, CUstream stream, CUevent event) {
    CUW_ASSERT(stream ? !event && !find_stream(stream) : event && !find_event(event));
    member *added = cuw_heap_alloc(sizeof *added);
    unsigned flags = CU_STREAM_NON_BLOCKING;
    if (!added)
        return NULL;
    if (stream) {
        cuw_sim_backend.stream_flags(stream, &flags);
        cuw_queues_mark_captured(&added->mark, stream);
    }
    added->in = in;
    added->event = event;
    added->is_blocking = !(flags & CU_STREAM_NON_BLOCKING);
    added->context = cuw_sim_current;
    LL_PREPEND(members, added);
    return added;
}

static void leave(member *gone) {
    if (!gone)
        return;
    if (!gone->event)
        cuw_queues_unmark_captured(&gone->mark);
    LL_DELETE(members, gone);
    sim_nodes_clear(&gone->last);
    cuw_heap_free(gone->listing);
    cuw_heap_free(gone);
}

/* Invalidates the capture if the status is an error. Returns the status. */
static CUresult invalidate(capture *in, CUresult status) {
    in->is_invalid |= status != CUDA_SUCCESS;
    return status;
}

/* For the legacy stream, returns a captured stream that it would implicitly wait for. Returns null
 * if there is none, and for any other stream. */
static member *implicit_dependency(CUstream stream) {
    member *at = stream == CU_STREAM_LEGACY ? members : NULL;
    while (at && !(at->is_blocking && at->context == cuw_sim_current))
        at = at->next;
    return at;
}

static CUresult check_implicit_dependency(CUstream stream) {
    if (!implicit_dependency(stream))
        return CUDA_SUCCESS;
    for (const member *at = members; at; at = at->next)
        at->in->is_invalid |= at->is_blocking && at->context == cuw_sim_current;
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

/* Sets *found to the stream's member, or to null. Returns an error if a capture keeps the stream
 * from accepting work. */
static CUresult enter(CUstream stream, member **found) {
    *found = find_stream(stream);
    TRY(check_implicit_dependency(stream));
    return *found && (*found)->in->is_invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                              : CUDA_SUCCESS;
}

static void stop(capture *ended) {
    for (member *at = members, *next; at; at = next) {
        next = at->next;
        if (at->in == ended)
            leave(at);
    }
    LL_DELETE(captures, ended);
    if (ended->owns_graph && ended->graph)
        sim_graph_destroy(ended->graph);
    cuw_heap_free(ended);
}

/* If the graph is null, the capture creates a new one. */
static CUresult begin(CUstream stream, CUstreamCaptureMode mode, sim_graph *graph,
                      const CUgraphNode *dependencies, size_t count) {
    static unsigned long long last_id;
    TRY(sim_enter_stream(&stream));
    NEED(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    TRY(check_implicit_dependency(stream));
    if (stream == CU_STREAM_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (find_stream(stream))
        return CUDA_ERROR_ILLEGAL_STATE;
    capture *made = cuw_heap_alloc(sizeof *made);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = (capture){captures, ++last_id,      graph, join(made, stream, NULL),
                      mode,     pthread_self(), !graph};
    captures = made;
    CUresult status = !made->origin ? CUDA_ERROR_OUT_OF_MEMORY
                      : graph ? sim_nodes_find(&made->origin->last, graph, dependencies, count)
                              : sim_graph_create(&made->graph);
    if (status)
        stop(made);
    return status;
}

PROVIDE(cuStreamBeginCapture_v2)(CUstream hStream, CUstreamCaptureMode mode) {
    return begin(hStream, mode, NULL, NULL, 0);
}

PROVIDE(cuStreamBeginCaptureToGraph)
(CUstream hStream, CUgraph hGraph, const CUgraphNode *dependencies,
 const CUgraphEdgeData *dependencyData, size_t numDependencies, CUstreamCaptureMode mode) {
    sim_graph *graph;
    TRY(SIM_FIND(GRAPH, hGraph, &graph));
    return begin(hStream, mode, graph, dependencies, numDependencies);
}

/* A branch that was not joined to the origin ends in some stream's last node, which then has no
 * dependents. */
static bool has_unjoined_work(const capture *in) {
    for (const member *at = members; at; at = at->next)
        for (size_t i = 0; at->in == in && !at->event && i < at->last.count; i++)
            if (!at->last.at[i]->dependents.count &&
                !sim_nodes_has(&in->origin->last, at->last.at[i]))
                return true;
    return false;
}

static CUresult outcome_of(const capture *in) {
    if (in->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(in->thread, pthread_self()))
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (in->is_invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return has_unjoined_work(in) ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED : CUDA_SUCCESS;
}

PROVIDE(cuStreamEndCapture)(CUstream hStream, CUgraph *phGraph) {
    GIVE(phGraph, NULL);
    TRY(sim_enter_stream(&hStream));
    TRY(check_implicit_dependency(hStream));
    member *found = find_stream(hStream);
    if (!found)
        return CUDA_ERROR_ILLEGAL_STATE;
    capture *ended = found->in;
    if (found != ended->origin)
        return invalidate(ended, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult status = outcome_of(ended);
    if (phGraph && !status) {
        *phGraph = sim_graph_handle(ended->graph);
        ended->owns_graph = false;
    }
    stop(ended);
    return status;
}

void sim_capture_forget_stream(CUstream stream) {
    member *found = find_stream(stream);
    if (found && found == found->in->origin)
        stop(found->in);
}

void sim_capture_forget_event(CUevent event) {
    leave(find_event(event));
}

void sim_captures_forget_context(const cuw_sim_context *context) {
    for (capture *at = captures, *next; at; at = next) {
        next = at->next;
        if (at->origin->context == context)
            stop(at);
    }
}

bool sim_capture_uses(const sim_graph *graph) {
    for (const capture *at = captures; at; at = at->next)
        for (const sim_graph *used = at->graph; used;
             used = used->parent ? used->parent->graph : NULL)
            if (used == graph)
                return true;
    return false;
}

bool sim_is_captured(CUstream stream) {
    return members && (find_stream(stream) || implicit_dependency(stream));
}

bool sim_event_is_captured(CUevent event) {
    return find_event(event);
}

static CUresult append(member *stream, sim_work work) {
    sim_node *node;
    CUresult status = sim_graph_add(stream->in->graph, &stream->last, &work, &node);
    sim_work_release(&work);
    TRY(invalidate(stream->in, status));
    stream->last.count = 0;
    return invalidate(stream->in, sim_nodes_merge(&stream->last, &node, 1));
}

CUresult sim_capture(CUstream stream, sim_work work) {
    member *found;
    CUresult status = enter(stream, &found);
    if (!status)
        return append(found, work);
    sim_work_release(&work);
    return status;
}

/* Adds the dependencies of `from` to those of `to`. A null `to` means that joining ran out of
 * memory. */
static CUresult copy_dependencies(const member *from, member *to) {
    return invalidate(from->in, to ? sim_nodes_merge(&to->last, from->last.at, from->last.count)
                                   : CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult sim_capture_record(CUstream stream, CUevent event, bool is_external) {
    member *found;
    TRY(enter(stream, &found));
    leave(find_event(event));
    return is_external ? append(found, sim_work_event(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
                       : copy_dependencies(found, join(found->in, NULL, event));
}

CUresult sim_capture_wait(CUstream stream, const sim_event *event, bool is_external) {
    member *waiting;
    const member *recorded = find_event(sim_handle(event));
    TRY(enter(stream, &waiting));
    if (waiting && is_external)
        return append(waiting, sim_work_event(CU_GRAPH_NODE_TYPE_WAIT_EVENT, sim_handle(event)));
    if (!recorded)
        return event->is_recorded ? invalidate(waiting->in, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                                  : CUDA_SUCCESS;
    if (stream == CU_STREAM_LEGACY)
        return invalidate(recorded->in, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (waiting && waiting->in != recorded->in)
        return invalidate(waiting->in, invalidate(recorded->in, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    return copy_dependencies(recorded, waiting ? waiting : join(recorded->in, stream, NULL));
}

CUresult sim_capture_check_stream(CUstream stream) {
    member *found = find_stream(stream);
    return found ? invalidate(found->in, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                 : check_implicit_dependency(stream);
}

CUresult sim_capture_check_event(CUevent event) {
    member *found = find_event(event);
    return found ? invalidate(found->in, CUDA_ERROR_CAPTURED_EVENT) : CUDA_SUCCESS;
}

static CUresult refuse_during(bool (*conflicts)(const capture *)) {
    CUresult status = CUDA_SUCCESS;
    for (capture *at = captures; at; at = at->next)
        if (conflicts(at))
            status = invalidate(at, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

static bool is_in_this_context(const capture *in) {
    return in->origin->context == cuw_sim_current;
}

CUresult sim_capture_check_context(void) {
    return refuse_during(is_in_this_context);
}

static bool forbids_unsafe_calls(const capture *in) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || in->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(in->thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
            in->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult sim_capture_check_unsafe(void) {
    return refuse_during(forbids_unsafe_calls);
}

PROVIDE(cuThreadExchangeStreamCaptureMode)(CUstreamCaptureMode *mode) {
    NEED(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

/* Returns an array of the handles of the stream's last nodes, followed by as many zeroed
 * CUgraphEdgeData. */
static CUgraphNode *list_last(member *stream) {
    cuw_heap_free(stream->listing);
    CUgraphNode *handles = stream->listing =
        cuw_heap_alloc((stream->last.count + 1) * (sizeof(CUgraphNode) + sizeof(CUgraphEdgeData)));
    for (size_t i = 0; handles && i < stream->last.count; i++)
        handles[i] = sim_node_handle(stream->last.at[i]);
    return handles;
}

PROVIDE(cuStreamIsCapturing)(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    TRY(sim_enter_stream(&hStream));
    NEED(captureStatus);
    const member *found = find_stream(hStream);
    *captureStatus = !found                  ? CU_STREAM_CAPTURE_STATUS_NONE
                     : found->in->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return implicit_dependency(hStream) ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuStreamGetCaptureInfo_v3, CUstream hStream,
                   CUstreamCaptureStatus *captureStatus_out, cuuint64_t *id_out, CUgraph *graph_out,
                   const CUgraphNode **dependencies_out, const CUgraphEdgeData **edgeData_out,
                   size_t *numDependencies_out) {
    TRY(sim_enter_stream(&hStream));
    TRY(sim_cuStreamIsCapturing(hStream, captureStatus_out));
    member *found = find_stream(hStream);
    const CUgraphNode *handles = found ? list_last(found) : NULL;
    if (found && !handles)
        return CUDA_ERROR_OUT_OF_MEMORY;
    GIVE(id_out, found ? found->in->id : 0);
    GIVE(graph_out, found ? sim_graph_handle(found->in->graph) : NULL);
    GIVE(dependencies_out, handles);
    GIVE(edgeData_out, found ? (const CUgraphEdgeData *)(handles + found->last.count) : NULL);
    GIVE(numDependencies_out, found ? found->last.count : 0);
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuStreamGetCaptureInfo_v2, CUstream hStream,
                   CUstreamCaptureStatus *captureStatus_out, cuuint64_t *id_out, CUgraph *graph_out,
                   const CUgraphNode **dependencies_out, size_t *numDependencies_out) {
    return sim_cuStreamGetCaptureInfo_v3(hStream, captureStatus_out, id_out, graph_out,
                                         dependencies_out, NULL, numDependencies_out);
}

PROVIDE_UNDECLARED(cuStreamUpdateCaptureDependencies_v2, CUstream hStream,
                   const CUgraphNode *dependencies, const CUgraphEdgeData *dependencyData,
                   size_t numDependencies, unsigned flags) {
    sim_nodes given = {0};
    TRY(sim_enter_stream(&hStream));
    member *found = find_stream(hStream);
    if (!found)
        return CUDA_ERROR_ILLEGAL_STATE;
    CUresult status = sim_nodes_find(&given, found->in->graph, dependencies, numDependencies);
    if (!status && flags & CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        found->last.count = 0;
    status = status ? status
                    : invalidate(found->in, sim_nodes_merge(&found->last, given.at, given.count));
    sim_nodes_clear(&given);
    return status;
}

PROVIDE_UNDECLARED(cuStreamUpdateCaptureDependencies, CUstream hStream,
                   const CUgraphNode *dependencies, size_t numDependencies, unsigned flags) {
    return sim_cuStreamUpdateCaptureDependencies_v2(hStream, dependencies, NULL, numDependencies,
                                                    flags);
}
