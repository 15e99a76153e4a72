/* The backend's table for red zones, the quarantine, fences and instrumented kernels. */
#ifndef CUW_DEVICE_GUARD_H
#define CUW_DEVICE_GUARD_H

#include "device/device.h"
#include "device/jobs.h"

typedef struct cuw_guard_table {
    size_t granule; /* free memory changes in steps of this size */
    /* How much of the device a block of this size takes. */
    size_t (*footprint)(size_t bytes);

    /* Frees a block of any context, which has no work left on it, without regard to captures. */
    cuw_result (*discard)(uint32_t context, const cuw_memory *memory, void *ptr);
    /* The handle of the pool that the device now allocates from, or 0. */
    uintptr_t (*current_pool)(int device);
    /* Waits and fails just as freeing a block would. */
    cuw_result (*wait_like_free)(uint32_t context);

    /* Waits for the work of every context, but for at most that long. Returns
     * CUW_RESULT_NOT_READY if some is left, or the fault that has ended it. */
    cuw_result (*await_all_work)(unsigned milliseconds);

    /* The next four need CUW_LOCK_GUARD. `corruption` has an entry for each job, and starts as
     * zero. The first runs beside the program's work and waits for the outcome. */
    cuw_result (*run_jobs)(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_corruption *corruption);
    /* Queues jobs in the program's stream, and behind the check `after` if that is set. */
    cuw_result (*queue_check)(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                              const cuw_job *jobs, size_t count, cuw_pending_check **check);
    /* A cheaper form, for right after a launch. Its jobs all verify one word, each in less than
     * 64 KiB, and no other check can be queued behind it. */
    cuw_result (*queue_quick_check)(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                    size_t count, cuw_pending_check **check);
    /* Uses the check up, unless it returns CUW_RESULT_NOT_READY. A fault is one that came before
     * the check. */
    cuw_result (*collect)(cuw_pending_check *check, bool wait, cuw_corruption *corruption);

    /* Maps whole granules on the current device, with a gap on each side. The addresses stay
     * reserved between unmapping and release, and a device reset takes neither. */
    cuw_result (*fence_map)(size_t bytes, uintptr_t *start);
    void (*fence_unmap)(uintptr_t start, size_t bytes);
    void (*fence_release)(uintptr_t start, size_t bytes);

    /* Copies beside the program's work, and waits for that. */
    cuw_result (*copy_now)(uint32_t context, void *to, const void *from, size_t bytes);

    /* The rest serves instrumented kernels.
     * Zeroed device memory that lasts as long as the context; or null. */
    void *(*reserve)(uint32_t context, size_t bytes);
    /* Pins our own pages for as long. Returns their address in kernels, or 0. */
    uintptr_t (*share)(uint32_t context, void *pages, size_t bytes);
    /* Queues a copy of the bytes as they are now, in a stream of the current context. */
    cuw_result (*upload)(cuw_stream stream, void *to, const void *from, size_t bytes);
    /* A number that no other stream has had. */
    uint64_t (*stream_id)(cuw_stream stream);
} cuw_guard_table;

extern const cuw_guard_table cuw_cuda_guard, cuw_sim_guard;

#endif
