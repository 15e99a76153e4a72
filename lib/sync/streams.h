/* Tracks streams and events for the vector clocks. Each function takes CUW_LOCK_ORDER itself, and
 * is called after the CUDA call has succeeded unless its comment says otherwise. */
#ifndef CUW_SYNC_STREAMS_H
#define CUW_SYNC_STREAMS_H

#include "sync/clocks.h"

CUW_SHARED void cuw_streams_created(cuw_stream stream, unsigned cuda_flags);
CUW_SHARED void cuw_streams_destroyed(cuw_stream stream);

/* Identifies the stream. This may call CUDA, so the caller must hold no lock. Returns false while
 * the stream is being captured, since captured work does not run. */
bool cuw_streams_queue(cuw_stream stream, cuw_queue *queue);

/* Enqueues work. Returns false if the work is only captured. `epoch` may be null. */
bool cuw_streams_work(cuw_stream stream, cuw_epoch *epoch);
/* Like cuw_streams_work, and also tells whether all other work happens before the new work. */
bool cuw_streams_work_alone(cuw_stream stream, cuw_epoch *epoch, bool *follows_all);
/* Enqueues a host function. Call this before the real call, since the function may run at once.
 * Returns false if it is only captured. */
bool cuw_streams_host_function(cuw_stream stream);

/* These two return false if the call is only captured. Pass false for `certain` if the event
 * may complete before the stream's earlier work. */
CUW_SHARED bool cuw_streams_record(const void *event, cuw_stream stream, bool certain);
bool cuw_streams_wait_event(cuw_stream stream, const void *event);

CUW_SHARED void cuw_streams_event_destroyed(const void *event);

/* Kinds of synchronisation that we cannot track exactly. */
typedef enum {
    CUW_AFTER_ALL,     /* The stream may wait for any work enqueued so far. */
    CUW_AFTER_UNKNOWN, /* The stream may even wait for work that is yet to be enqueued. */
    CUW_TELLS_HOST     /* The host may learn that the stream has come this far. */
} cuw_unseen_order;
/* Returns false if the call is only captured. */
bool cuw_streams_note_untracked_order(cuw_stream stream, cuw_unseen_order order);
/* Notes that a graph or another process may record the event. */
CUW_SHARED void cuw_streams_event_unseen(const void *event);

/* A wait by the host for a stream, for an event or, if both are null, for a context. */
typedef struct {
    cuw_stream stream;
    const void *event;
    uint32_t context; /* 0 for the current context. */
    bool every_device;
} cuw_wait;

/* Sets `clock` to the work that the wait covers, and returns whether that is certain. Call this
 * before the real wait, which does not cover what other threads enqueue in the meantime. */
bool cuw_streams_read_wait(const cuw_wait *wait, cuw_clock *clock);
/* Tells whether all unfinished work happens before the stream's next work. */
bool cuw_streams_follows_all(cuw_stream stream);
/* Like cuw_streams_follows_all, but counts only order that we have seen. */
bool cuw_streams_surely_follows_all(cuw_stream stream);
/* Notes that the host has waited for `clock`. Returns whether no device work is left. */
bool cuw_streams_waited(const cuw_clock *clock, bool certain);

#endif
