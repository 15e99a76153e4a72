/* Streams and events, as the clocks see them. Each function follows a call that has succeeded,
 * and takes CUW_LOCK_ORDER itself . */
#ifndef CUW_SYNC_STREAMS_H
#define CUW_SYNC_STREAMS_H

#include "sync/clocks.h"

CUW_SHARED void cuw_streams_created(cuw_stream stream, unsigned cuda_flags);
CUW_SHARED void cuw_streams_destroyed(cuw_stream stream);

/* May ask CUDA, so it is called under no lock. False while the stream is being captured, since
 * captured work has not run. */
bool cuw_streams_queue(cuw_stream stream, cuw_queue *queue);

/* Enqueues work. False if it is only captured. `epoch` may be null. */
bool cuw_streams_work(cuw_stream stream, cuw_epoch *epoch);
/* The same, and says whether all other work comes before it. */
bool cuw_streams_work_alone(cuw_stream stream, cuw_epoch *epoch, bool *follows_all);
/* Before the real call, since the function may run at once. False if it is only captured. */
bool cuw_streams_host_function(cuw_stream stream);

/* These two return false if the call is only captured. Unless `certain`, the event may be reached
 * before the work ahead of it has ended. */
CUW_SHARED bool cuw_streams_record(const void *event, cuw_stream stream, bool certain);
bool cuw_streams_wait_event(cuw_stream stream, const void *event);

CUW_SHARED void cuw_streams_event_destroyed(const void *event);

/* Order that we cannot follow. */
typedef enum {
    CUW_AFTER_ALL,     /* the stream may wait for any work so far */
    CUW_AFTER_UNKNOWN, /* it may even wait for work that is yet to be enqueued */
    CUW_TELLS_HOST     /* the host may learn that it has come this far */
} cuw_unseen_order;
bool cuw_streams_unseen(cuw_stream stream, cuw_unseen_order order);
/* The event may be recorded by a graph or by another process. */
CUW_SHARED void cuw_streams_event_unseen(const void *event);

/* The host's wait for a stream, an event or, with neither, a context. */
typedef struct {
    cuw_stream stream;
    const void *event;
    uint32_t context; /* 0 for the current one */
    bool every_device;
} cuw_wait;

/* What it waits for. This comes before the wait, because what other threads enqueue meanwhile is
 * not waited for. Returns whether the clock is certain. */
bool cuw_streams_read_wait(const cuw_wait *wait, cuw_clock *clock);
/* Whether all unfinished work comes before whatever the stream is given next. */
bool cuw_streams_follows_all(cuw_stream stream);
/* The same, but order that we cannot see does not count. */
bool cuw_streams_surely_follows_all(cuw_stream stream);
/* Returns whether no work is left. */
bool cuw_streams_waited(const cuw_clock *clock, bool certain);

#endif
