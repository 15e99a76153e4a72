#include "entry/sim/captures.h"
#include "base/locks.h"
#include "base/process.h"
#include "entry/sim/work.h"

typedef struct capture capture;

/* A stream of a capture, or an event that was last recorded in one. */
typedef struct member {
    struct member *next;
    capture *in;
    const void *handle;
    pthread_t thread; /* tells per-thread streams apart */
    bool is_event, is_blocking;
    int device;
    sim_nodes last;
    cudaGraphEdgeData *edges;
} member;

struct capture {
    capture *next;
    unsigned long long id;
    cudaGraph_t graph;
    member *origin;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    bool owns_graph, is_invalid;
};

/* Under CUW_LOCK_ENTRANCE, as are the graphs being captured. */
static member *members;
static capture *captures;

static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

static cudaError_t unlock_with(cudaError_t error) {
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return sim_answer(error);
}

static member *find(const void *handle) {
    member *at = members;
    while (at && (at->handle != handle ||
                  (handle == CUW_STREAM_PER_THREAD && !pthread_equal(at->thread, pthread_self()))))
        at = at->next;
    return at;
}

static member *join(capture *in, const void *handle, bool is_event) {
    member *added = cuw_heap_alloc(sizeof *added);
    unsigned flags = cudaStreamNonBlocking;
    if (!added)
        return NULL;
    *added = (member){members, in, handle, pthread_self(), is_event};
    if (!is_event) {
        cuw_device->stream_flags((cuw_stream)handle, &flags);
        added->device = sim_stream_device((cuw_stream)handle);
    }
    added->is_blocking = !(flags & cudaStreamNonBlocking);
    return members = added;
}

static void leave(member *gone) {
    if (!gone)
        return;
    LL_DELETE(members, gone);
    sim_nodes_clear(&gone->last);
    cuw_heap_free(gone->edges);
    cuw_heap_free(gone);
}

/* Returns the error. */
static cudaError_t invalidate(capture *in, cudaError_t error) {
    in->is_invalid |= error != cudaSuccess;
    return error;
}

/* A captured stream that the legacy stream would wait for, if it is that. */
static member *implied_by(cuw_stream stream) {
    member *at = stream == CUW_STREAM_LEGACY ? members : NULL;
    while (at && !(at->is_blocking && at->device == sim_stream_device(stream)))
        at = at->next;
    return at;
}

/* Sets the stream's member, or null. Returns why the stream takes no work, if it takes none. */
static cudaError_t enter(cuw_stream stream, member **found) {
    member *implied = implied_by(stream);
    *found = find(stream);
    if (implied)
        return invalidate(implied->in, cudaErrorStreamCaptureImplicit);
    return *found && (*found)->in->is_invalid ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

static cudaError_t start(capture *made, cuw_stream stream, const cudaGraphNode_t *nodes,
                         size_t count) {
    static unsigned long long last_id;
    if (find(stream))
        return cudaErrorIllegalState;
    made->origin = join(made, stream, false);
    if (!made->origin || sim_nodes_merge(&made->origin->last, nodes, count)) {
        leave(made->origin);
        return cudaErrorMemoryAllocation;
    }
    made->id = ++last_id;
    LL_PREPEND(captures, made);
    cuw_process.captures++;
    return cudaSuccess;
}

static void discard(capture *ended) {
    if (ended->owns_graph && ended->graph)
        sim_graph_destroy(ended->graph);
    cuw_heap_free(ended);
}

cudaError_t sim_capture_begin(cuw_stream stream, enum cudaStreamCaptureMode mode, cudaGraph_t graph,
                              const cudaGraphNode_t *dependencies, size_t count) {
    cudaError_t error = sim_answer(cudaSuccess); /* starts the backend, outside the lock */
    if (mode > cudaStreamCaptureModeRelaxed)
        return sim_answer(cudaErrorInvalidValue);
    if (stream == CUW_STREAM_LEGACY)
        return sim_answer(cudaErrorStreamCaptureUnsupported);
    capture *made = cuw_heap_alloc(sizeof *made);
    if (!made)
        return sim_answer(cudaErrorMemoryAllocation);
    *made = (capture){.graph = graph, .mode = mode, .thread = pthread_self(), .owns_graph = !graph};
    if (!error && !graph)
        error = sim_graph_create(&made->graph);
    cuw_lock(CUW_LOCK_ENTRANCE);
    error = unlock_with(error ? error : start(made, stream, dependencies, count));
    if (error)
        discard(made);
    return error;
}

/* A branch that does not lead back to the origin ends in some stream's last node. */
static bool has_unjoined_work(const capture *in) {
    for (const member *at = members; at; at = at->next)
        for (size_t i = 0; at->in == in && !at->is_event && i < at->last.count; i++)
            if (!at->last.at[i]->dependents.count &&
                !sim_nodes_has(&in->origin->last, at->last.at[i]))
                return true;
    return false;
}

static void stop(capture *ended) {
    for (member *at = members, *next; at; at = next) {
        next = at->next;
        if (at->in == ended)
            leave(at);
    }
    LL_DELETE(captures, ended);
    cuw_process.captures--;
}

static cudaError_t outcome_of(const capture *in) {
    if (in->mode != cudaStreamCaptureModeRelaxed && !pthread_equal(in->thread, pthread_self()))
        return cudaErrorStreamCaptureWrongThread;
    if (in->is_invalid)
        return cudaErrorStreamCaptureInvalidated;
    return has_unjoined_work(in) ? cudaErrorStreamCaptureUnjoined : cudaSuccess;
}

cudaError_t sim_capture_end(cuw_stream stream, cudaGraph_t *graph) {
    if (graph)
        *graph = NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    member *found = find(stream);
    if (!found)
        return unlock_with(cudaErrorIllegalState);
    capture *ended = found->in;
    if (found != ended->origin)
        return unlock_with(invalidate(ended, cudaErrorStreamCaptureUnmatched));
    cudaError_t error = outcome_of(ended);
    stop(ended);
    unlock_with(error);
    if (graph && !error) {
        *graph = ended->graph;
        ended->owns_graph = false;
    }
    discard(ended);
    return error;
}

void sim_capture_forget_stream(cuw_stream stream) {
    if (!cuw_process.captures)
        return;
    cuw_lock(CUW_LOCK_ENTRANCE);
    member *found = find(stream);
    capture *ended = found && found == found->in->origin ? found->in : NULL;
    if (ended)
        stop(ended);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (ended)
        discard(ended);
}

void sim_capture_forget_event(cudaEvent_t event) {
    if (!cuw_process.captures)
        return;
    cuw_lock(CUW_LOCK_ENTRANCE);
    leave(find(event));
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

bool sim_is_captured(cuw_stream stream) {
    if (!cuw_process.captures)
        return false;
    cuw_lock(CUW_LOCK_ENTRANCE);
    bool is_captured = find(stream) || implied_by(stream);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return is_captured;
}

static cudaError_t append(member *stream, sim_work *work) {
    cudaGraphNode_t node;
    cudaError_t error =
        sim_graph_add(stream->in->graph, stream->last.at, stream->last.count, work, &node);
    if (error)
        return invalidate(stream->in, error);
    stream->last.count = 0;
    return invalidate(stream->in, sim_nodes_merge(&stream->last, &node, 1));
}

cudaError_t sim_capture(cuw_stream stream, sim_work work) {
    member *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    cudaError_t error = enter(stream, &found);
    if (!error) /* another thread may have ended the capture */
        error = found ? append(found, &work) : cudaErrorStreamCaptureInvalidated;
    unlock_with(error);
    sim_work_release(&work);
    return error;
}

/* Makes the handle, which joins the capture if it is new, depend on all that `from` does. */
static cudaError_t pass_on(const member *from, const void *handle, bool is_event) {
    member *to = find(handle);
    to = to ? to : join(from->in, handle, is_event);
    return invalidate(from->in, to ? sim_nodes_merge(&to->last, from->last.at, from->last.count)
                                   : cudaErrorMemoryAllocation);
}

bool sim_capture_record(cuw_stream stream, cudaEvent_t event, bool is_external,
                        cudaError_t *error) {
    member *found;
    sim_work work = sim_work_record(event);
    if (!cuw_process.captures)
        return false;
    cuw_lock(CUW_LOCK_ENTRANCE);
    leave(find(event));
    *error = enter(stream, &found);
    if (found && !*error)
        *error = is_external ? append(found, &work) : pass_on(found, event, true);
    return unlock_with(*error) || found;
}

static cudaError_t follow(cuw_stream stream, member *waiting, const member *event) {
    if (stream == CUW_STREAM_LEGACY)
        return invalidate(event->in, cudaErrorStreamCaptureImplicit);
    if (waiting && waiting->in != event->in)
        return invalidate(waiting->in, invalidate(event->in, cudaErrorStreamCaptureMerge));
    return pass_on(event, stream, false);
}

bool sim_capture_wait(cuw_stream stream, cudaEvent_t event, bool is_external, cudaError_t *error) {
    member *found;
    sim_work work = sim_work_wait(event);
    if (!cuw_process.captures)
        return false;
    bool has_run = sim_event_is_recorded(event);
    cuw_lock(CUW_LOCK_ENTRANCE);
    const member *recorded = find(event);
    *error = enter(stream, &found);
    if (!*error && found && is_external)
        *error = append(found, &work);
    else if (!*error && recorded)
        *error = follow(stream, found, recorded);
    else if (!*error && found && has_run)
        *error = invalidate(found->in, cudaErrorStreamCaptureIsolation);
    return unlock_with(*error) || found || recorded;
}

cudaError_t sim_capture_check_stream(cuw_stream stream) {
    return sim_is_captured(stream)
               ? sim_capture(stream, sim_work_failed(cudaErrorStreamCaptureUnsupported))
               : cudaSuccess;
}

cudaError_t sim_capture_check_event(cudaEvent_t event) {
    if (!cuw_process.captures)
        return cudaSuccess;
    cuw_lock(CUW_LOCK_ENTRANCE);
    member *found = find(event);
    return unlock_with(found ? invalidate(found->in, cudaErrorCapturedEvent) : cudaSuccess);
}

static cudaError_t refuse_during(bool (*conflicts)(const capture *)) {
    if (!cuw_process.captures)
        return cudaSuccess;
    cudaError_t error = cudaSuccess;
    cuw_lock(CUW_LOCK_ENTRANCE);
    for (capture *at = captures; at; at = at->next)
        if (conflicts(at))
            error = invalidate(at, cudaErrorStreamCaptureUnsupported);
    return unlock_with(error);
}

static bool is_on_this_device(const capture *in) {
    return in->origin->device == sim_stream_device(CUW_STREAM_LEGACY);
}

cudaError_t sim_capture_check_device(void) {
    return refuse_during(is_on_this_device);
}

static bool forbids_unsafe_calls(const capture *in) {
    if (thread_mode == cudaStreamCaptureModeRelaxed || in->mode == cudaStreamCaptureModeRelaxed)
        return false;
    return pthread_equal(in->thread, pthread_self()) ||
           (thread_mode == cudaStreamCaptureModeGlobal && in->mode == cudaStreamCaptureModeGlobal);
}

cudaError_t sim_capture_check_unsafe(void) {
    return refuse_during(forbids_unsafe_calls);
}

PROVIDED cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    if (!mode || *mode > cudaStreamCaptureModeRelaxed)
        return sim_answer(cudaErrorInvalidValue);
    enum cudaStreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return cudaSuccess;
}

cudaError_t sim_capture_describe(cuw_stream stream, sim_capture_info *info) {
    *info = (sim_capture_info){cudaStreamCaptureStatusNone};
    cuw_lock(CUW_LOCK_ENTRANCE);
    member *found = find(stream);
    if (!found)
        return unlock_with(implied_by(stream) ? cudaErrorStreamCaptureImplicit : cudaSuccess);
    cuw_heap_free(found->edges);
    found->edges = cuw_heap_alloc((found->last.count + 1) * sizeof *found->edges);
    *info = (sim_capture_info){found->in->is_invalid ? cudaStreamCaptureStatusInvalidated
                                                     : cudaStreamCaptureStatusActive,
                               found->in->id, found->in->graph, found->last, found->edges};
    return unlock_with(found->edges ? cudaSuccess : cudaErrorMemoryAllocation);
}

/* The nodes may be the very array that sim_capture_describe gave out. */
cudaError_t sim_capture_depend(cuw_stream stream, const cudaGraphNode_t *nodes, size_t count,
                               bool replaces) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    member *found = find(stream);
    if (!found)
        return unlock_with(cudaErrorIllegalState);
    if (!sim_graph_has(found->in->graph, nodes, count))
        return unlock_with(cudaErrorInvalidValue);
    sim_nodes last = {0};
    cudaError_t error = sim_nodes_merge(&last, found->last.at, replaces ? 0 : found->last.count);
    error = error ? error : sim_nodes_merge(&last, nodes, count);
    sim_nodes_clear(&found->last);
    found->last = last;
    return unlock_with(invalidate(found->in, error));
}
