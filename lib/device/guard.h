/* The backend's functions for red zones, the quarantine, fences and instrumented kernels. */
#ifndef CUW_DEVICE_GUARD_H
#define CUW_DEVICE_GUARD_H

#include "device/device.h"
#include "device/jobs.h"

typedef struct cuw_guard_table {
    size_t granule; /* The device's free memory changes in steps of this size. */
    /* Returns how much device memory a block of this size really takes. */
    size_t (*footprint)(size_t bytes);

    /* Frees a block of any context, even during a stream capture. No unfinished work may use the
     * block. */
    cuw_result (*discard)(uint32_t context, const cuw_memory *memory, void *ptr);
    /* Returns the handle of the device's current memory pool, or 0. */
    uintptr_t (*current_pool)(int device);
    /* Synchronises and fails exactly as cudaFree would, but frees nothing of the program's. */
    cuw_result (*wait_like_free)(uint32_t context);

    /* Waits for the work of every context, up to the time limit. Returns CUW_RESULT_NOT_READY if
     * work is left, or the status of a fault that ended the work. */
    cuw_result (*await_all_work)(unsigned milliseconds);

    /* The next four functions need CUW_LOCK_GUARD. `corruption` has an entry for each job, which
     * the caller zeroes. run_jobs runs outside the program's streams, and waits for the outcome. */
    cuw_result (*run_jobs)(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_corruption *corruption);
    /* Queues jobs in the program's stream. If `after` is not null, they also wait for that
     * check. */
    cuw_result (*queue_check)(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                              const cuw_job *jobs, size_t count, cuw_pending_check **check);
    /* A cheaper queue_check, for use right after a launch. All jobs must verify the same word, and
     * each must be shorter than 64 KiB. A quick check cannot be another check's `after`. */
    cuw_result (*queue_quick_check)(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                    size_t count, cuw_pending_check **check);
    /* Fetches a check's outcome and releases the check, unless the result is CUW_RESULT_NOT_READY.
     * If the result is a fault, earlier work caused it. */
    cuw_result (*collect)(cuw_pending_check *check, bool wait, cuw_corruption *corruption);

    /* Maps whole granules on the current device, with an unmapped gap on each side. The addresses
     * stay reserved from fence_unmap until fence_release. Mappings and reservations survive a
     * device reset. */
    cuw_result (*fence_map)(size_t bytes, uintptr_t *start);
    void (*fence_unmap)(uintptr_t start, size_t bytes);
    void (*fence_release)(uintptr_t start, size_t bytes);

    /* Copies outside the program's streams, and waits for the copy. */
    cuw_result (*copy_now)(uint32_t context, void *to, const void *from, size_t bytes);

    /* The remaining functions serve instrumented kernels. `reserve` returns zeroed device memory
     * that lasts as long as the context, or null. */
    void *(*reserve)(uint32_t context, size_t bytes);
    /* Pins cuwarden's own pages for the life of the context. Returns their device address, or 0. */
    uintptr_t (*share)(uint32_t context, void *pages, size_t bytes);
    /* Queues a copy in a stream of the current context. The source is read during the call. */
    cuw_result (*upload)(cuw_stream stream, void *to, const void *from, size_t bytes);
    /* Returns an id that no other stream has had. */
    uint64_t (*stream_id)(cuw_stream stream);
} cuw_guard_table;

extern const cuw_guard_table cuw_cuda_guard, cuw_sim_guard;

#endif
