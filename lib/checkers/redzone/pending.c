#include "checkers/redzone/pending.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/redzone/corruption.h"
#include "ops/wait.h"
#include "runtime/lifecycle.h"
#include <stdatomic.h>

enum { MOST_PENDING = 500, COLLECT_FROM = 64 };

typedef struct pending {
    cuw_pending_check *check;
    size_t jobs;
    cuw_block block; /* or */
    uint64_t launch;
    struct pending *prev, *next;
} pending;

static pending *queue; /* oldest first */
static atomic_int queued;
static _Atomic uint64_t failed_launch;

bool cuw_patrol_now(cuw_call *call, const cuw_block *block, cuw_zones_task task) {
    cuw_job jobs[CUW_JOBS_PER_BLOCK];
    cuw_corruption corruption[CUW_JOBS_PER_BLOCK] = {{0}};
    size_t count = cuw_zones_jobs(block, task, jobs);
    if (!count)
        return true;
    cuw_lock(CUW_LOCK_GUARD);
    cuw_result result = cuw_device->run_jobs(block->context, jobs, count, corruption);
    cuw_unlock(CUW_LOCK_GUARD);
    cuw_process_note_patrol();
    cuw_corruption_report(&(cuw_discovery){call, block, 0}, corruption, count);
    return !result;
}

static pending *last_for(const cuw_block *block) {
    for (pending *at = queue ? queue->prev : NULL; at; at = at == queue ? NULL : at->prev)
        if (at->block.serial == block->serial)
            return at;
    return NULL;
}

static bool send(pending initial, uint32_t context, cuw_stream stream,
                 const cuw_pending_check *after, const cuw_job *jobs) {
    pending *sent = cuw_heap_alloc(sizeof *sent);
    if (!sent || (initial.launch ? cuw_device->queue_quick_check(context, stream, jobs,
                                                                 initial.jobs, &initial.check)
                                 : cuw_device->queue_check(context, stream, after, jobs,
                                                           initial.jobs, &initial.check))) {
        free(sent);
        return false;
    }
    *sent = initial;
    DL_APPEND(queue, sent);
    queued++;
    return true;
}

/* Counts the block's uncollected patrols in its record. Returns the count before. */
static int count_busy(const cuw_block *copy, int change) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *record = cuw_blocks_again(copy);
    int before = record ? record->busy : 0;
    if (record)
        record->busy = (uint8_t)(before + change);
    cuw_blocks_note_change();
    cuw_unlock(CUW_LOCK_REGISTRY);
    return before;
}

/* Collects the oldest patrol that has ended, of the first few. False if there is none. */
static bool collect_one(cuw_call *call, bool wait, const cuw_block *only) {
    enum { TRIES = 4 };
    cuw_corruption corruption[CUW_QUEUED_JOBS];
    cuw_result result = CUW_RESULT_NOT_READY;
    cuw_lock(CUW_LOCK_GUARD);
    pending *at = only ? last_for(only) : queue;
    for (int tries = TRIES; at; at = --tries ? at->next : NULL) {
        memset(corruption, 0, at->jobs * sizeof *corruption);
        if ((result = cuw_device->collect(at->check, wait, corruption)) != CUW_RESULT_NOT_READY)
            break;
    }
    if (at) {
        DL_DELETE(queue, at);
        queued--;
        if (!at->launch)
            count_busy(&at->block, -1);
        if (cuw_result_is_fault(result) && at->launch &&
            (!failed_launch || at->launch < failed_launch))
            failed_launch = at->launch;
    }
    cuw_unlock(CUW_LOCK_GUARD);
    if (at)
        cuw_corruption_report(&(cuw_discovery){call, at->launch ? NULL : &at->block, at->launch},
                              corruption, at->jobs);
    free(at);
    return at != NULL;
}

void cuw_patrol_collect(cuw_call *call, bool wait) {
    while (queued && collect_one(call, wait, NULL))
        continue;
}

bool cuw_patrol_any_pending(void) {
    return queued;
}

void cuw_patrol_wait_for(const cuw_block *block) {
    if (cuw_options.pinpoint) { /* any patrol after a launch may cover any block */
        cuw_lock(CUW_LOCK_GUARD);
        cuw_unlock(CUW_LOCK_GUARD);
        cuw_patrol_collect(NULL, true);
    }
    while (block->busy && collect_one(NULL, true, block))
        continue;
}

void cuw_patrol_make_room(void) {
    if (queued >= COLLECT_FROM)
        cuw_patrol_collect(NULL, false);
    while (cuw_options.pinpoint && queued >= MOST_PENDING && collect_one(NULL, true, NULL))
        continue;
}

bool cuw_queue_check(cuw_block *block, cuw_zones_task task, cuw_stream stream) {
    cuw_job jobs[CUW_JOBS_PER_BLOCK];
    size_t count = cuw_zones_jobs(block, task, jobs);
    if (!count)
        return true;
    if (cuw_options.pinpoint && cuw_waits_may_hang())
        return false;
    cuw_patrol_make_room();
    cuw_lock(CUW_LOCK_GUARD);
    /* It follows the block's arming, even if the program has not ordered the two. */
    const pending *arming = count_busy(block, 1) && task != CUW_ZONES_ARM ? last_for(block) : NULL;
    bool sent = send((pending){.jobs = count, .block = *block}, block->context, stream,
                     arming ? arming->check : NULL, jobs);
    if (!sent)
        count_busy(block, -1);
    cuw_unlock(CUW_LOCK_GUARD);
    cuw_process_note_patrol();
    block->busy = (uint8_t)(block->busy + sent);
    if (cuw_options.pinpoint)
        cuw_patrol_wait_for(block);
    return sent;
}

void cuw_patrol_after_launch(uint64_t launch, cuw_stream stream, const cuw_job *jobs,
                             size_t count) {
    send((pending){.jobs = count, .launch = launch}, cuw_device->context(), stream, NULL, jobs);
}

uint64_t cuw_patrol_failed_launch(void) {
    return failed_launch;
}
