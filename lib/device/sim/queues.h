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

/* Work that had been queued at some time. All zero is none. */
typedef struct {
    uint64_t until; /* the number of the last item */
    uint64_t queue; /* in the queue with this serial; or else */
    cuw_stream
        stream; /* in this stream and those that it waits for; or else in all of the device */
    uintptr_t thread;
    int device;
} cuw_sim_work;

cuw_result cuw_queues_create_stream(cuw_stream *stream, unsigned cuda_flags);
cuw_result cuw_queues_destroy_stream(cuw_stream stream);
bool cuw_queues_is_destroyed(cuw_stream stream);
/* A stream that is created while this is set plays a graph's branch, so the program does not know
 * its handle. */
CUW_SHARED extern _Thread_local bool cuw_queues_create_branches;
cuw_result cuw_queues_stream_flags(cuw_stream stream, unsigned *cuda_flags);

/* The driver's mark on a stream that it is capturing. */
typedef struct cuw_sim_capture_mark {
    struct cuw_sim_capture_mark *next;
    cuw_sim_work stream;
} cuw_sim_capture_mark;

CUW_SHARED void cuw_queues_mark_captured(cuw_sim_capture_mark *mark, cuw_stream stream);
CUW_SHARED void cuw_queues_unmark_captured(cuw_sim_capture_mark *mark);
/* The stream's mark, or null. */
CUW_SHARED cuw_sim_capture_mark *cuw_queues_capture_mark(cuw_stream stream);

/* Runs under CUW_LOCK_SIMULATOR. */
typedef void cuw_sim_task(void *data);

/* The task gets `data`, or a copy of its `bytes`. Sets `queued`, unless that is null. */
CUW_SHARED cuw_result cuw_queues_add(cuw_stream stream, cuw_sim_task *task, void *data,
                                     size_t bytes, cuw_sim_work *queued);
/* The same for user code or a kernel, which runs under no lock. */
CUW_SHARED cuw_result cuw_queues_add_host_function(cuw_stream stream, void (*function)(void *),
                                                   void *data, size_t bytes);
/* While this is set, such a function runs in the calling thread if nothing holds it up. That suits
 * work that never waits for the program. */
CUW_SHARED extern _Thread_local bool cuw_queues_lend_thread;
/* Runs the task once the work has ended, in no stream of the program's. */
CUW_SHARED cuw_result cuw_queues_add_after(cuw_sim_work work, cuw_sim_task *task, void *data,
                                           size_t bytes);
CUW_SHARED cuw_result cuw_queues_add_wait(cuw_stream stream, cuw_sim_work work);

CUW_SHARED cuw_sim_work cuw_queues_of_stream(cuw_stream stream);
CUW_SHARED cuw_sim_work cuw_queues_of_device(int device);

/* Whether new work in the stream would run at once. */
bool cuw_queues_ready(cuw_stream stream);
bool cuw_queues_done(cuw_sim_work work);
CUW_SHARED void cuw_queues_await(cuw_sim_work work);
/* As cuw_queues_done, for the program: deferred work then runs, so that polling ends. */
CUW_SHARED bool cuw_queues_poll(cuw_sim_work work);

/* As CUDA does, waits while the stream holds very much work. */
void cuw_queues_await_room(cuw_stream stream);

/* For tests: from now on work runs as late as CUDA may run it, when something waits for it. */
CUW_SHARED void cuw_queues_defer(void);

#endif
