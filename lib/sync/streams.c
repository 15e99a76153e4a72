/* Translates operations on streams and events into operations on vector clocks. Recording an event
 * saves a copy of the stream's clock, and waiting for the event joins that copy into the
 * waiter's. */
#include "sync/streams.h"
#include "base/heap.h"
#include "base/locks.h"
#include "report/summary.h"
#include <pthread.h>

typedef struct {
    cuw_queue queue;
    UT_hash_handle hh;
} stream_entry;

typedef struct {
    const void *event;
    /* A graph or another process may record the event. */
    bool unseen;
    bool uncertain; /* The event may complete before all the work in its clock has ended. */
    UT_hash_handle hh;
    int room;        /* How many slots `clock` has room for. */
    cuw_clock clock; /* Must be last, because only `room` of its ticks are allocated. */
} event_entry;

static stream_entry *streams;
static event_entry *events;
static bool events_lost; /* Memory ran out, so an unknown event may have been recorded. */

void cuw_streams_destroyed(cuw_stream stream) {
    stream_entry *entry;
    cuw_lock(CUW_LOCK_ORDER);
    HASH_FIND_PTR(streams, &stream, entry);
    if (entry)
        HASH_DELETE(hh, streams, entry);
    cuw_clocks_retire(stream);
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_heap_free(entry);
}

void cuw_streams_created(cuw_stream stream, unsigned cuda_flags) {
    /* We may have missed the destruction of an earlier stream with this handle. */
    cuw_streams_destroyed(stream);
    stream_entry *entry = cuw_heap_alloc(sizeof *entry);
    if (!entry)
        return;
    entry->queue =
        (cuw_queue){stream, cuw_device->context(), 0, !(cuda_flags & CUW_STREAM_NON_BLOCKING)};
    cuw_lock(CUW_LOCK_ORDER);
    HASH_ADD_PTR(streams, queue.handle, entry);
    bool added = entry->hh.tbl;
    cuw_unlock(CUW_LOCK_ORDER);
    if (!added)
        cuw_heap_free(entry);
}

bool cuw_streams_queue(cuw_stream stream, cuw_queue *queue) {
    if (cuw_device->stream_capturing(stream))
        return false;
    if (stream == CUW_STREAM_LEGACY || stream == CUW_STREAM_PER_THREAD) {
        uintptr_t thread = stream == CUW_STREAM_LEGACY ? 0 : (uintptr_t)pthread_self();
        *queue = (cuw_queue){stream, cuw_device->context(), thread, true};
        return true;
    }
    stream_entry *entry;
    cuw_lock(CUW_LOCK_ORDER);
    HASH_FIND_PTR(streams, &stream, entry);
    *queue = entry ? entry->queue : (cuw_queue){.handle = stream};
    cuw_unlock(CUW_LOCK_ORDER);
    unsigned flags = 0;
    if (!entry) {
        cuw_device->stream_flags(stream, &flags);
        queue->blocking = !(flags & CUW_STREAM_NON_BLOCKING);
    }
    return true;
}

/* Adds work to the stream, and returns true with CUW_LOCK_ORDER held. If the stream is being
 * captured, returns false without the lock. */
static bool enqueue(cuw_stream stream, cuw_epoch *now) {
    cuw_queue queue;
    if (!cuw_streams_queue(stream, &queue))
        return false;
    cuw_lock(CUW_LOCK_ORDER);
    *now = cuw_clocks_enqueue(&queue);
    return true;
}

bool cuw_streams_work(cuw_stream stream, cuw_epoch *epoch) {
    cuw_epoch now;
    if (!enqueue(stream, epoch ? epoch : &now))
        return false;
    cuw_unlock(CUW_LOCK_ORDER);
    return true;
}

bool cuw_streams_work_alone(cuw_stream stream, cuw_epoch *epoch, bool *follows_all) {
    if (!enqueue(stream, epoch))
        return false;
    *follows_all = cuw_clocks_follows_all(*epoch);
    cuw_unlock(CUW_LOCK_ORDER);
    return true;
}

static event_entry *find_event(const void *event) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    event_entry *entry;
    HASH_FIND_PTR(events, &event, entry);
    return entry;
}

static void drop_event(event_entry *entry) {
    if (entry)
        HASH_DELETE(hh, events, entry);
    cuw_heap_free(entry);
}

static size_t clock_bytes(int slots) {
    return offsetof(cuw_clock, ticks) + (size_t)slots * sizeof(uint64_t);
}

static void store_event(const void *event, const cuw_clock *clock, bool unseen, bool uncertain) {
    event_entry *entry = find_event(event);
    unseen |= entry && entry->unseen;
    if (!entry || entry->room < clock->slots) {
        drop_event(entry);
        char *storage = cuw_heap_alloc(offsetof(event_entry, clock) + clock_bytes(clock->slots));
        entry = (event_entry *)storage;
        if (entry) {
            entry->event = event;
            entry->room = clock->slots;
            HASH_ADD_PTR(events, event, entry);
        }
        if (!entry || !entry->hh.tbl) {
            cuw_heap_free(entry);
            events_lost = true;
            return;
        }
    }
    entry->unseen = unseen;
    entry->uncertain = uncertain;
    memcpy(&entry->clock, clock, clock_bytes(clock->slots));
}

void cuw_streams_event_unseen(const void *event) {
    static const cuw_clock nothing;
    cuw_lock(CUW_LOCK_ORDER);
    store_event(event, &nothing, true, true);
    cuw_unlock(CUW_LOCK_ORDER);
}

bool cuw_streams_record(const void *event, cuw_stream stream, bool certain) {
    cuw_epoch now;
    cuw_clock clock;
    if (!enqueue(stream, &now))
        return false;
    cuw_clocks_read(now, &clock);
    store_event(event, &clock, false, !certain);
    cuw_unlock(CUW_LOCK_ORDER);
    return true;
}

void cuw_streams_event_destroyed(const void *event) {
    cuw_lock(CUW_LOCK_ORDER);
    drop_event(find_event(event));
    cuw_unlock(CUW_LOCK_ORDER);
}

/* Sets `clock` to what a wait for the event waits for. Returns whether that is certain. */
static bool read_event(const void *event, cuw_clock *clock) {
    const event_entry *entry = find_event(event);
    if (entry ? entry->unseen : events_lost) {
        cuw_count(CUW_COUNT_UNSEEN_ORDER);
        cuw_clocks_read_all(0, clock);
        return false;
    }
    clock->slots = 0; /* A wait for an event that was never recorded waits for nothing. */
    clock->opaque = false;
    if (entry)
        memcpy(clock, &entry->clock, clock_bytes(entry->clock.slots));
    return !entry || !entry->uncertain;
}

/* Uncertain order goes into the host's assumed clock and not into the stream's. Otherwise it would
 * become certain as soon as the host waits for that stream. */
static void follow(cuw_epoch now, const cuw_clock *clock, bool certain) {
    if (certain)
        cuw_clocks_follow(now, clock);
    else
        cuw_clocks_host_follow(clock, false);
}

bool cuw_streams_wait_event(cuw_stream stream, const void *event) {
    cuw_epoch now;
    cuw_clock clock;
    if (!enqueue(stream, &now))
        return false;
    bool certain = read_event(event, &clock);
    follow(now, &clock, certain);
    cuw_unlock(CUW_LOCK_ORDER);
    return true;
}

bool cuw_streams_note_untracked_order(cuw_stream stream, cuw_unseen_order order) {
    cuw_epoch now;
    cuw_clock clock;
    if (!enqueue(stream, &now))
        return false;
    if (order == CUW_AFTER_ALL)
        cuw_clocks_read_all(0, &clock);
    else
        cuw_clocks_read(now, &clock);
    clock.opaque |= order == CUW_AFTER_UNKNOWN;
    follow(now, &clock, order == CUW_AFTER_UNKNOWN);
    cuw_unlock(CUW_LOCK_ORDER);
    return true;
}

bool cuw_streams_host_function(cuw_stream stream) {
    cuw_epoch now;
    if (!cuw_streams_note_untracked_order(stream, CUW_TELLS_HOST) || !enqueue(stream, &now))
        return false;
    cuw_clocks_mark_callback(now);
    cuw_unlock(CUW_LOCK_ORDER);
    return true;
}

bool cuw_streams_read_wait(const cuw_wait *wait, cuw_clock *clock) {
    cuw_queue queue;
    bool in_stream = wait->stream && cuw_streams_queue(wait->stream, &queue), certain = true;
    uint32_t context = wait->stream || wait->event || wait->every_device ? 0
                       : wait->context                                   ? wait->context
                                                                         : cuw_device->context();
    clock->slots = 0;
    clock->opaque = false;
    cuw_lock(CUW_LOCK_ORDER);
    if (in_stream)
        cuw_clocks_read(cuw_clocks_enqueue(&queue), clock);
    else if (wait->event)
        certain = read_event(wait->event, clock);
    else if (!wait->stream)
        cuw_clocks_read_all(context, clock);
    cuw_unlock(CUW_LOCK_ORDER);
    return certain;
}

static bool ask_of_next_work(cuw_stream stream, bool (*question)(cuw_epoch now)) {
    cuw_epoch now;
    if (!enqueue(stream, &now))
        return false;
    bool answer = question(now);
    cuw_unlock(CUW_LOCK_ORDER);
    return answer;
}

bool cuw_streams_follows_all(cuw_stream stream) {
    return ask_of_next_work(stream, cuw_clocks_follows_all);
}

bool cuw_streams_surely_follows_all(cuw_stream stream) {
    return ask_of_next_work(stream, cuw_clocks_surely_follows_all);
}

bool cuw_streams_waited(const cuw_clock *clock, bool certain) {
    cuw_lock(CUW_LOCK_ORDER);
    cuw_clocks_host_follow(clock, certain);
    bool idle = cuw_clocks_idle();
    cuw_unlock(CUW_LOCK_ORDER);
    return idle;
}
