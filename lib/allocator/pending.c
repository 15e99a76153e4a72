/* Keeps the list of queued red zone checks whose results have not been collected yet. */
#include "allocator/pending.h"
#include "allocator/corruption.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "core/launch_log.h"
#include "device/guard.h"
#include "registry/blocks.h"
#include "sync/clocks.h"
#include <stdatomic.h>

enum { MOST_PENDING = 500, COLLECT_FROM = 64 };

typedef struct pending {
    cuw_pending_check *check;
    size_t jobs;
    cuw_block block; /* The block that is checked, if `launch` is 0. */
    uint64_t launch; /* The number of the launch that the check follows, or 0. */
    struct pending *prev, *next;
} pending;

static pending *queue; /* Oldest first. CUW_LOCK_GUARD protects it. */
static atomic_int queued;

static pending *last_for(const cuw_block *block) {
    CUW_ASSERT_LOCKED(CUW_LOCK_GUARD);
    for (pending *at = queue ? queue->prev : NULL; at; at = at == queue ? NULL : at->prev)
        if (at->block.serial == block->serial)
            return at;
    return NULL;
}

static bool send(pending initial, uint32_t context, cuw_stream stream,
                 const cuw_pending_check *after, const cuw_job *jobs) {
    CUW_ASSERT_LOCKED(CUW_LOCK_GUARD);
    CUW_ASSERT(initial.jobs <= CUW_QUEUED_JOBS);
    pending *sent = cuw_heap_alloc(sizeof *sent);
    if (!sent || (initial.launch ? cuw_device->guard->queue_quick_check(
                                       context, stream, jobs, initial.jobs, &initial.check)
                                 : cuw_device->guard->queue_check(context, stream, after, jobs,
                                                                  initial.jobs, &initial.check))) {
        cuw_heap_free(sent);
        return false;
    }
    *sent = initial;
    DL_APPEND(queue, sent);
    queued++;
    cuw_process.has_launched = true;
    return true;
}

/* Collects the first finished check among the oldest few. With `only`, the search starts at that
 * block's newest check instead. Returns false if no check was collected. */
static bool collect_one(cuw_call *call, bool wait, const cuw_block *only) {
    enum { TRIES = 4 };
    cuw_corruption corruption[CUW_QUEUED_JOBS];
    cuw_result result = CUW_RESULT_NOT_READY;
    cuw_lock(CUW_LOCK_GUARD);
    pending *at = only ? last_for(only) : queue;
    for (int tries = TRIES; at; at = --tries ? at->next : NULL) {
        memset(corruption, 0, at->jobs * sizeof *corruption);
        if ((result = cuw_device->guard->collect(at->check, wait, corruption)) !=
            CUW_RESULT_NOT_READY)
            break;
    }
    if (at) {
        DL_DELETE(queue, at);
        queued--;
        if (!at->launch)
            cuw_blocks_add_pending(&at->block, -1);
        if (cuw_result_is_fault(result) && at->launch)
            cuw_launch_log_cut_off(at->launch);
    }
    cuw_unlock(CUW_LOCK_GUARD);
    if (!at)
        return false;
    cuw_corruption_report(&(cuw_discovery){call, at->launch ? NULL : &at->block, at->launch},
                          corruption, at->jobs);
    cuw_heap_free(at);
    return true;
}

void cuw_pending_collect(cuw_call *call, bool wait) {
    while (queued && collect_one(call, wait, NULL))
        continue;
}

bool cuw_pending_any(void) {
    return queued;
}

void cuw_pending_wait_for(const cuw_block *block) {
    if (cuw_options.pinpoint) { /* A check that follows a launch may cover any block. */
        cuw_lock(CUW_LOCK_GUARD);
        cuw_unlock(CUW_LOCK_GUARD);
        cuw_pending_collect(NULL, true);
    }
    while (block->pending && collect_one(NULL, true, block))
        continue;
}

void cuw_pending_make_room(void) {
    if (queued >= COLLECT_FROM)
        cuw_pending_collect(NULL, false);
    while (cuw_options.pinpoint && queued >= MOST_PENDING && collect_one(NULL, true, NULL))
        continue;
}

bool cuw_pending_queue(cuw_block *block, cuw_redzone_task task, cuw_stream stream) {
    cuw_job jobs[CUW_JOBS_PER_BLOCK];
    size_t count = cuw_redzone_jobs(block, task, jobs);
    if (!count)
        return true;
    if (cuw_options.pinpoint && cuw_clocks_may_hang())
        return false;
    cuw_pending_make_room();
    cuw_lock(CUW_LOCK_GUARD);
    /* The check must run after the block's arming, even if the program has not ordered the
     * streams. */
    cuw_blocks_add_pending(block, 1);
    const pending *arming = block->pending > 1 && task != CUW_REDZONE_ARM ? last_for(block) : NULL;
    bool sent = send((pending){.jobs = count, .block = *block}, block->context, stream,
                     arming ? arming->check : NULL, jobs);
    if (!sent)
        cuw_blocks_add_pending(block, -1);
    cuw_unlock(CUW_LOCK_GUARD);
    if (cuw_options.pinpoint)
        cuw_pending_wait_for(block);
    return sent;
}

void cuw_pending_queue_after(const cuw_launch_record *launch, const cuw_job *jobs, size_t count) {
    send((pending){.jobs = count, .launch = launch->number}, cuw_device->context(), launch->stream,
         NULL, jobs);
}

void cuw_pending_forget(void) {
    queue = NULL;
    queued = 0;
}
