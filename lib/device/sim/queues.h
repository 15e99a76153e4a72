/* The simulator's streams. Work runs in the calling thread if nothing holds it up. Otherwise it is
 * queued, and run by whichever thread ends what it waits for. Host functions and kernels run in
 * the library's own threads. */
#ifndef CUW_DEVICE_SIM_QUEUES_H
#define CUW_DEVICE_SIM_QUEUES_H

#include "device/device.h"
#include "device/sim/contexts.h"

enum { CUW_ALL_DEVICES = -1 };

typedef struct {
    cuw_sim_object object;
    int priority;
    void *attributes; /* The driver keeps them in memory from cuw_heap_alloc. */
} cuw_sim_stream;

/* A set of work that had been queued at some point, which can be waited for. It consists of the
 * items numbered up to `until`: in one queue if `queue` is set; otherwise in one stream and the
 * streams that it implicitly waits for, if `stream` is set; otherwise on the whole device. A zeroed
 * struct is the empty set. */
typedef struct {
    uint64_t until;    /* The number of the last item. */
    uint64_t queue;    /* The serial number of a queue, or 0. */
    cuw_stream stream; /* A stream, or null. */
    uintptr_t thread;
    int device;
} cuw_sim_work;

cuw_result cuw_queues_create_stream(cuw_stream *stream, unsigned cuda_flags);
cuw_result cuw_queues_destroy_stream(cuw_stream stream);
bool cuw_queues_is_destroyed(cuw_stream stream);
/* While this is set, new streams are marked as running a graph's branch. The program does not know
 * their handles. */
CUW_SHARED extern _Thread_local bool cuw_queues_create_branches;
cuw_result cuw_queues_stream_flags(cuw_stream stream, unsigned *cuda_flags);

/* The driver's mark on a stream that it is capturing. */
typedef struct cuw_sim_capture_mark {
    struct cuw_sim_capture_mark *next;
    cuw_sim_work stream;
} cuw_sim_capture_mark;

CUW_SHARED void cuw_queues_mark_captured(cuw_sim_capture_mark *mark, cuw_stream stream);
CUW_SHARED void cuw_queues_unmark_captured(cuw_sim_capture_mark *mark);
/* Returns the stream's mark, or null. */
CUW_SHARED cuw_sim_capture_mark *cuw_queues_capture_mark(cuw_stream stream);

/* A task runs under CUW_LOCK_SIMULATOR. */
typedef void cuw_sim_task(void *data);

/* Runs the task in stream order. It gets `data` if it runs at once, and otherwise a copy of `bytes`
 * bytes of the data. Unless `queued` is null, it is set to the work that ends with this task. */
CUW_SHARED cuw_result cuw_queues_add(cuw_stream stream, cuw_sim_task *task, void *data,
                                     size_t bytes, cuw_sim_work *queued);
/* Like cuw_queues_add, but for user code or a kernel, which runs without any lock. */
CUW_SHARED cuw_result cuw_queues_add_host_function(cuw_stream stream, void (*function)(void *),
                                                   void *data, size_t bytes);
/* While this is set, a host function runs in the calling thread if its stream has nothing to wait
 * for. That suits work that never waits for the program. */
CUW_SHARED extern _Thread_local bool cuw_queues_lend_thread;
/* Runs the task after `work` has finished, outside the program's streams. */
CUW_SHARED cuw_result cuw_queues_add_after(cuw_sim_work work, cuw_sim_task *task, void *data,
                                           size_t bytes);
CUW_SHARED cuw_result cuw_queues_add_wait(cuw_stream stream, cuw_sim_work work);

/* Return the work that has been queued so far in a stream, or on a device. */
CUW_SHARED cuw_sim_work cuw_queues_of_stream(cuw_stream stream);
CUW_SHARED cuw_sim_work cuw_queues_of_device(int device);

/* Whether new work in the stream would run at once. */
bool cuw_queues_ready(cuw_stream stream);
bool cuw_queues_done(cuw_sim_work work);
CUW_SHARED void cuw_queues_await(cuw_sim_work work);
/* Like cuw_queues_done, but also starts the work if it is deferred, so that a polling loop ends. */
CUW_SHARED bool cuw_queues_poll(cuw_sim_work work);

/* Waits while the stream's queue is full, as CUDA does. */
void cuw_queues_await_room(cuw_stream stream);

/* For tests: from now on, work runs only when something waits for it, which is as late as CUDA may
 * run it. */
CUW_SHARED void cuw_queues_defer(void);

#endif
