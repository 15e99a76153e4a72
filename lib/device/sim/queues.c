/* Schedules the work of the simulator's streams.
 *
 * Each stream with unfinished work has a queue of items. Items are numbered in the order in which
 * they were added, across all queues. So "all that this stream has been given so far" is just a
 * stream and a number (cuw_sim_work), and it has finished when no queue that it covers starts with
 * an item up to that number. Each item names the work that it must follow. Whenever an item is
 * added or finishes, the current thread runs the first item of each queue until all are blocked.
 * Tasks run under CUW_LOCK_SIMULATOR. Host functions and kernels run without the lock, usually on a
 * pool thread, and stay at the head of their queue until they return. */
#include "device/sim/queues.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/process.h"
#include "base/threads/thread_pool.h"
#include "device/sim/listener.h"
#include <stdatomic.h>

typedef struct item {
    struct item *prev, *next;
    uint64_t number;
    cuw_sim_work after;
    cuw_sim_task *task; /* Null for an item that only waits. */
    bool on_host, started;
    max_align_t data[];
} item;

/* A stream has a queue only while it has unfinished work, so a queue is never empty. */
typedef struct queue {
    struct queue *next;
    /* Identifies the stream and the queue. Its `until` is the highest item number that something
     * waits for. */
    cuw_sim_work identity;
    item *items;
    size_t length;
} queue;

/* Under CUW_LOCK_SIMULATOR. */
static queue *queues;
static uint64_t last_number;
static _Atomic uint64_t finished_items; /* It can be read without the lock. */
static bool deferred;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static cuw_sim_capture_mark *marks;
static atomic_size_t mark_count; /* It can be read without the lock. */

/* The tag in a stream's handle holds the non-blocking flag, the branch flag and the device, because
 * the queue needs them even after the stream has been destroyed. */
enum { BRANCH_TAG = 2, DEVICE_SHIFT = 2 };

_Thread_local bool cuw_queues_create_branches, cuw_queues_lend_thread;

cuw_result cuw_queues_create_stream(cuw_stream *stream, unsigned cuda_flags) {
    if (cuda_flags > CUW_STREAM_NON_BLOCKING)
        return CUW_RESULT_INVALID_VALUE;
    cuw_sim_context_ensure();
    cuw_sim_stream *made = cuw_heap_alloc(sizeof *made);
    unsigned tag = (unsigned)cuw_sim_device() << DEVICE_SHIFT |
                   (cuw_queues_create_branches ? BRANCH_TAG : 0) | cuda_flags;
    if (!made || !cuw_sim_handles_add(&made->object, CUW_SIM_STREAM, tag, cuw_sim_current)) {
        cuw_heap_free(made);
        return CUW_RESULT_NO_MEMORY;
    }
    *stream = (cuw_stream)made->object.handle;
    return CUW_RESULT_OK;
}

/* The stream's queue remains until its work has finished. */
cuw_result cuw_queues_destroy_stream(cuw_stream stream) {
    cuw_sim_stream *found = cuw_sim_handles_find(CUW_SIM_STREAM, (uintptr_t)stream);
    if (!found)
        return CUW_RESULT_INVALID_HANDLE;
    cuw_sim_handles_remove(&found->object);
    cuw_heap_free(found->attributes);
    cuw_heap_free(found);
    return CUW_RESULT_OK;
}

bool cuw_queues_is_destroyed(cuw_stream stream) {
    cuw_handle_facts unused;
    return cuw_sim_handles_ended(CUW_SIM_STREAM, (uintptr_t)stream, &unused);
}

bool cuw_sim_is_graph_branch(cuw_stream stream) {
    return !cuw_device->is_gpu && cuw_sim_handle_tag((uintptr_t)stream) & BRANCH_TAG;
}

static bool is_blocking(cuw_stream stream) {
    return !(cuw_sim_handle_tag((uintptr_t)stream) & CUW_STREAM_NON_BLOCKING);
}

cuw_result cuw_queues_stream_flags(cuw_stream stream, unsigned *cuda_flags) {
    *cuda_flags = !is_blocking(stream);
    return CUW_RESULT_OK;
}

static cuw_sim_work work_so_far(cuw_stream stream) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    uintptr_t handle = (uintptr_t)stream;
    return (cuw_sim_work){.until = last_number,
                          .stream = stream,
                          .thread = stream == CUW_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : 0,
                          .device = stream > CUW_STREAM_PER_THREAD
                                        ? (int)(cuw_sim_handle_tag(handle) >> DEVICE_SHIFT)
                                        : cuw_sim_device()};
}

static bool same_stream(const cuw_sim_work *a, const cuw_sim_work *b) {
    return a->stream == b->stream && a->thread == b->thread && a->device == b->device;
}

void cuw_queues_mark_captured(cuw_sim_capture_mark *mark, cuw_stream stream) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    mark->stream = work_so_far(stream);
    LL_PREPEND(marks, mark);
    mark_count++;
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

void cuw_queues_unmark_captured(cuw_sim_capture_mark *mark) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    CUW_ASSERT(marks && mark_count);
    LL_DELETE(marks, mark);
    mark_count--;
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

cuw_sim_capture_mark *cuw_queues_capture_mark(cuw_stream stream) {
    if (!mark_count)
        return NULL;
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_sim_work wanted = work_so_far(stream);
    cuw_sim_capture_mark *at = marks;
    while (at && !same_stream(&at->stream, &wanted))
        at = at->next;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return at;
}

static bool has_work_in(const cuw_sim_work *work, const queue *in) {
    const cuw_sim_work *own = &in->identity;
    if (in->items->number > work->until)
        return false;
    if (work->queue)
        return work->queue == own->queue;
    if (!work->stream)
        return work->device == CUW_ALL_DEVICES || work->device == own->device;
    return same_stream(work, own) ||
           (work->device == own->device && is_blocking(work->stream) && is_blocking(own->stream) &&
            (work->stream == CUW_STREAM_LEGACY || own->stream == CUW_STREAM_LEGACY));
}

static bool is_done(const cuw_sim_work *work) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    for (const queue *at = queues; at; at = at->next)
        if (has_work_in(work, at))
            return false;
    return true;
}

/* Marks the work as waited for, which lets it run in deferred mode. Returns whether any of it was
 * not marked before. */
static bool mark_awaited(const cuw_sim_work *work) {
    bool any = false;
    for (queue *at = queues; at; at = at->next)
        if (has_work_in(work, at) && at->identity.until < work->until) {
            at->identity.until = work->until;
            any = true;
        }
    return any;
}

static void finish_first(queue *in) {
    item *first = in->items;
    DL_DELETE(in->items, first);
    in->length--;
    CUW_ASSERT(!in->items == !in->length);
    cuw_heap_free(first);
    if (!in->items) {
        LL_DELETE(queues, in);
        cuw_heap_free(in);
    }
    finished_items++;
    pthread_cond_broadcast(&progress);
}

static void run_host_functions(void *data);

/* Runs or starts the queue's first item if it is ready. Returns whether the queues must be scanned
 * again. If `taken` points to null, the caller offers to run a host function itself, and *taken may
 * be set to that function's queue. */
static bool advance(queue *in, queue **taken) {
    item *first = in->items;
    if (first->started || (deferred && first->number > in->identity.until))
        return false;
    if (!is_done(&first->after))
        return mark_awaited(&first->after);
    if (first->on_host) {
        first->started = true;
        if (taken && !*taken) {
            *taken = in;
        } else if (!cuw_thread_pool_run(run_host_functions, in)) {
            cuw_say("the simulator cannot start a thread");
            abort();
        }
        return false;
    }
    if (first->task)
        first->task(first->data);
    finish_first(in);
    return true;
}

static void run_ready_items(queue **taken) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    for (queue *at = queues; at;)
        at = advance(at, taken) ? queues : at->next;
}

/* Runs the host function at the head of the queue. */
static void run_first(queue *in, queue **taken) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    item *first = in->items;
    CUW_ASSERT(first->on_host && first->started);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    first->task(first->data);
    cuw_inside++;
    cuw_lock(CUW_LOCK_SIMULATOR);
    finish_first(in);
    run_ready_items(taken);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    cuw_inside--;
}

static void run_host_functions(void *data) {
    for (queue *in = data, *next = NULL; in; in = next, next = NULL)
        run_first(in, &next);
}

/* A forked child does not inherit the threads that run host functions, so it drops all queued
 * work. */
static void forget_in_child(void) {
    queues = NULL;
    pthread_cond_init(&progress, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static queue *queue_of(const cuw_sim_work *stream) {
    queue *found = queues;
    while (found && !same_stream(&found->identity, stream))
        found = found->next;
    if (!found && (found = cuw_heap_alloc(sizeof *found))) {
        found->identity = *stream;
        found->identity.queue = last_number + 1;
        LL_PREPEND(queues, found);
    }
    return found;
}

static cuw_result append(const cuw_sim_work *stream, item initial, const void *data, size_t bytes,
                         cuw_sim_work *queued) {
    item *added = cuw_heap_alloc(cuw_add(sizeof *added, bytes));
    queue *in = added ? queue_of(stream) : NULL;
    if (!in) {
        cuw_heap_free(added);
        return CUW_RESULT_NO_MEMORY;
    }
    *added = initial;
    added->number = ++last_number;
    CUW_ASSERT(added->after.until < added->number); /* It waits only for earlier items. */
    if (bytes)
        memcpy(added->data, data, bytes);
    DL_APPEND(in->items, added);
    in->length++;
    if (queued)
        *queued = (cuw_sim_work){.until = added->number, .queue = in->identity.queue};
    run_ready_items(NULL);
    return CUW_RESULT_OK;
}

static cuw_result add(cuw_stream stream, item initial, void *data, size_t bytes,
                      cuw_sim_work *queued) {
    cuw_result result = CUW_RESULT_OK;
    cuw_lock(CUW_LOCK_SIMULATOR);
    initial.after = work_so_far(stream);
    if (queued)
        *queued = (cuw_sim_work){0};
    initial.started =
        initial.on_host && cuw_queues_lend_thread && !deferred && is_done(&initial.after);
    if (deferred || initial.on_host || !is_done(&initial.after))
        result = append(&initial.after, initial, data, bytes, queued);
    else
        initial.task(data);
    queue *own = initial.started && !result ? queue_of(&initial.after) : NULL;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (own)
        run_first(own, NULL);
    return result;
}

cuw_result cuw_queues_add(cuw_stream stream, cuw_sim_task *task, void *data, size_t bytes,
                          cuw_sim_work *queued) {
    return add(stream, (item){.task = task}, data, bytes, queued);
}

cuw_result cuw_queues_add_host_function(cuw_stream stream, void (*function)(void *), void *data,
                                        size_t bytes) {
    return add(stream, (item){.task = function, .on_host = true}, data, bytes, NULL);
}

cuw_result cuw_queues_add_after(cuw_sim_work work, cuw_sim_task *task, void *data, size_t bytes) {
    /* This queue belongs to no device, so only a wait for all of them covers it. */
    static const cuw_sim_work nowhere = {.device = CUW_SIM_MOST_DEVICES};
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_result result = append(&nowhere, (item){.after = work, .task = task}, data, bytes, NULL);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return result;
}

cuw_result cuw_queues_add_wait(cuw_stream stream, cuw_sim_work work) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_sim_work own = work_so_far(stream);
    cuw_result result =
        is_done(&work) ? CUW_RESULT_OK : append(&own, (item){.after = work}, NULL, 0, NULL);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return result;
}

cuw_sim_work cuw_queues_of_stream(cuw_stream stream) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_sim_work work = work_so_far(stream);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return work;
}

cuw_sim_work cuw_queues_of_device(int device) {
    return (cuw_sim_work){.until = cuw_queues_of_stream(CUW_STREAM_LEGACY).until, .device = device};
}

bool cuw_queues_ready(cuw_stream stream) {
    return !deferred && cuw_queues_done(cuw_queues_of_stream(stream));
}

bool cuw_queues_done(cuw_sim_work work) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool done = is_done(&work);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return done;
}

bool cuw_queues_poll(cuw_sim_work work) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool done = is_done(&work);
    if (mark_awaited(&work))
        run_ready_items(NULL);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return done;
}

void cuw_queues_await(cuw_sim_work work) {
    /* Other threads may need the driver before the work can finish. */
    CUW_ASSERT(!(cuw_locks_held() >> CUW_LOCK_DRIVER & 1));
    uint64_t finished = finished_items;
    if (cuw_queues_poll(work))
        return;
    cuw_spin_while_equal(&finished_items, finished);
    cuw_lock(CUW_LOCK_SIMULATOR);
    while (!is_done(&work))
        cuw_lock_wait(CUW_LOCK_SIMULATOR, &progress);
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

void cuw_queues_await_room(cuw_stream stream) {
    enum { MOST_ITEMS = 1024 };
    cuw_sim_work oldest = {0};
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_sim_work own = work_so_far(stream);
    for (const queue *at = queues; at; at = at->next)
        if (same_stream(&at->identity, &own) && at->length >= MOST_ITEMS)
            oldest = (cuw_sim_work){at->items->number, at->identity.queue};
    cuw_unlock(CUW_LOCK_SIMULATOR);
    cuw_queues_await(oldest);
}

void cuw_queues_defer(void) {
    deferred = true;
}
