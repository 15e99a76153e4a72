/* Collects the red zone jobs of blocks into batches, and runs each batch on the device. */
#include "allocator/check.h"
#include "allocator/corruption.h"
#include "allocator/pending.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/process.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "device/guard.h"
#include "report/summary.h"

/* Jobs that run together. They all belong to one context. */
typedef struct {
    cuw_redzone_task task;
    uint32_t context;
    size_t count, capacity;
    cuw_job *jobs;
    cuw_corruption *found;
    cuw_job few_jobs[CUW_JOBS_PER_BLOCK];
    cuw_corruption few_found[CUW_JOBS_PER_BLOCK];
} batch;

/* If a large batch cannot be allocated, the built-in arrays are used for many small batches. */
static void open_batch(batch *work, cuw_redzone_task task, size_t blocks) {
    size_t wanted = cuw_min(2 * blocks + CUW_JOBS_PER_BLOCK, CUW_CHECK_JOBS);
    cuw_job *jobs =
        blocks > 1 ? cuw_heap_alloc(wanted * (sizeof(cuw_job) + sizeof(cuw_corruption))) : NULL;
    *work = (batch){.task = task,
                    .capacity = jobs ? wanted : CUW_JOBS_PER_BLOCK,
                    .jobs = jobs ? jobs : work->few_jobs,
                    .found = jobs ? (cuw_corruption *)(jobs + wanted) : work->few_found};
}

static void close_batch(batch *work) {
    if (work->jobs != work->few_jobs)
        cuw_heap_free(work->jobs);
}

/* Adds the block's jobs. Returns false if the batch is full or belongs to another context. */
static bool add(batch *work, const cuw_block *block) {
    if (work->count &&
        (work->context != block->context || work->count + CUW_JOBS_PER_BLOCK > work->capacity))
        return false;
    work->context = block->context;
    work->count += cuw_redzone_jobs(block, work->task, work->jobs + work->count);
    CUW_ASSERT(work->count <= work->capacity);
    return true;
}

/* Runs and empties the batch. Releases CUW_LOCK_GUARD before it reports any corruption. */
static cuw_result run(batch *work, const cuw_discovery *discovery) {
    CUW_ASSERT_LOCKED(CUW_LOCK_GUARD);
    memset(work->found, 0, work->count * sizeof *work->found);
    cuw_result result = work->count ? cuw_device->guard->run_jobs(work->context, work->jobs,
                                                                  work->count, work->found)
                                    : CUW_RESULT_OK;
    cuw_unlock(CUW_LOCK_GUARD);
    if (work->count)
        cuw_process.has_launched = true;
    /* When a single block is checked, the program's call goes on and meets the fault itself. */
    if (cuw_result_is_fault(result) && !discovery->block)
        cuw_emit(&(cuw_event){CUW_EVENT_DEVICE_FAILED, discovery->call, .result = result});
    cuw_corruption_report(discovery, work->found, work->count);
    work->count = 0;
    return result;
}

bool cuw_redzone_check(cuw_call *call, const cuw_block *block, cuw_redzone_task task) {
    batch work;
    open_batch(&work, task, 1);
    add(&work, block);
    if (!work.count)
        return true;
    cuw_lock(CUW_LOCK_GUARD);
    return !run(&work, &(cuw_discovery){call, block, 0});
}

bool cuw_redzone_check_each(cuw_call *call, cuw_redzone_task task, size_t count,
                            const cuw_block *(*next)(void *data), void *data) {
    batch work;
    bool done = true;
    open_batch(&work, task, count);
    for (const cuw_block *block = next(data); block;) {
        cuw_lock(CUW_LOCK_GUARD);
        while (block && add(&work, block))
            block = next(data);
        done &= !run(&work, &(cuw_discovery){call, NULL, 0});
    }
    close_batch(&work);
    return done;
}

/* A block that the program may have freed with plain CUDA must not be touched. */
static bool is_checkable(const cuw_block *block) {
    bool marked = block->state == CUW_BLOCK_LIVE
                      ? block->flags & CUW_HAS_REDZONE
                      : block->state == CUW_BLOCK_QUARANTINED && block->flags & CUW_HAS_POISON;
    return marked && !block->pending && block->serial >= cuw_process.first_serial &&
           cuw_address_seems_intact(block);
}

static bool does_not_fit(const cuw_block *block, void *work) {
    return is_checkable(block) && !add(work, block);
}

static void check_every_block(cuw_call *call, cuw_redzone_task task) {
    size_t blocks = cuw_blocks_count();
    batch work;
    cuw_block next = {0};
    open_batch(&work, task, blocks);
    for (bool more = true; more;) {
        cuw_lock(CUW_LOCK_GUARD);
        more = cuw_blocks_first(cuw_block_key(&next), UINTPTR_MAX, does_not_fit, &work, &next);
        run(&work, &(cuw_discovery){call, NULL, 0});
    }
    close_batch(&work);
    if (blocks)
        cuw_count(CUW_COUNT_SWEEPS);
}

bool cuw_redzone_check_all(cuw_call *call) {
    uint64_t before = cuw_corruption_count();
    cuw_pending_collect(call, false);
    check_every_block(call, CUW_REDZONE_VERIFY);
    return cuw_corruption_count() != before;
}

void cuw_redzone_check_when_idle(cuw_call *call) {
    static cuw_budget budget;
    uint64_t since = cuw_process.closing ? 0 : cuw_budget_open(&budget);
    if (!since)
        return;
    uint64_t ended = cuw_launch_log_ended();
    check_every_block(call, CUW_REDZONE_QUICK);
    cuw_launch_log_mark_verified(ended);
    cuw_budget_spend(&budget, since);
}

/* A cache of the jobs for all live blocks, if those fit into one queued check. It is valid until
 * the registry or the context changes. CUW_LOCK_GUARD protects it. */
static struct {
    uint64_t version;
    uint32_t context;
    bool fit;
    size_t count;
    cuw_job jobs[CUW_QUEUED_JOBS];
} live;

static bool leaves_no_room(const cuw_block *block, void *data) {
    enum { FOR_FREED_ARGUMENTS = 8 };
    batch *work = data;
    return block->state == CUW_BLOCK_LIVE && block->context == work->context &&
           is_checkable(block) &&
           (!add(work, block) || work->count + FOR_FREED_ARGUMENTS > work->capacity);
}

static void start_with_live_blocks(batch *work) {
    enum { MOST_VISITED = 256 };
    CUW_ASSERT_LOCKED(CUW_LOCK_GUARD);
    if (live.version != cuw_blocks_version() || live.context != work->context) {
        live.version = cuw_blocks_version();
        live.context = work->context;
        live.fit = cuw_blocks_count() <= MOST_VISITED &&
                   !cuw_blocks_first(0, UINTPTR_MAX, leaves_no_room, work, NULL);
        live.count = live.fit ? work->count : 0;
    }
    work->count = live.count;
}

static void add_once(batch *work, const cuw_block *block) {
    if (block->context != work->context || !is_checkable(block))
        return;
    for (size_t i = 0; i < work->count; i++)
        if (work->jobs[i].start - block->start < block->extent)
            return;
    add(work, block);
}

void cuw_redzone_check_after(const cuw_launch_record *launch) {
    batch work = {CUW_REDZONE_QUICK, cuw_device->context(), .capacity = CUW_QUEUED_JOBS,
                  .jobs = live.jobs};
    cuw_pending_make_room();
    cuw_lock(CUW_LOCK_GUARD);
    start_with_live_blocks(&work);
    for (const cuw_pointer_argument *at = launch->pointers;
         at < launch->pointers + launch->pointer_count; at++) {
        cuw_block block;
        if ((live.fit && at->state == CUW_STATE_LIVE) || !cuw_blocks_innermost(at->address, &block))
            continue;
        add_once(&work, &block);
        if (cuw_blocks_containing(cuw_block_key(&block) - 1, &block))
            add_once(&work, &block);
    }
    cuw_pending_queue_after(launch, work.jobs, work.count);
    cuw_unlock(CUW_LOCK_GUARD);
}

void cuw_redzone_barrier(void) {
    cuw_lock(CUW_LOCK_GUARD);
    cuw_unlock(CUW_LOCK_GUARD);
}
