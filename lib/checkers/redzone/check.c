#include "checkers/redzone/check.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/locks.h"
#include "checkers/redzone/burst.h"
#include "checkers/redzone/corruption.h"
#include "checkers/redzone/pending.h"
#include "core/address.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"

/* Jobs of one context. */
typedef struct {
    uint32_t context;
    size_t count, capacity;
    cuw_job *jobs;
    cuw_corruption *corruption;
    bool failed;
} batch;

/* Without memory for a large batch, many small ones do. */
typedef struct {
    batch work;
    void *storage;
    cuw_job few_jobs[CUW_QUEUED_JOBS];
    cuw_corruption few_damage[CUW_QUEUED_JOBS];
} batch_room;

static batch *open_batch(batch_room *room, size_t blocks) {
    size_t wanted = cuw_min(blocks + CUW_JOBS_PER_BLOCK, CUW_CHECK_JOBS);
    room->storage = wanted > CUW_QUEUED_JOBS
                        ? cuw_heap_alloc(wanted * (sizeof(cuw_job) + sizeof(cuw_corruption)))
                        : NULL;
    room->work = room->storage
                     ? (batch){0,
                               0,
                               wanted,
                               room->storage,
                               (cuw_corruption *)((cuw_job *)room->storage + wanted),
                               false}
                     : (batch){0, 0, CUW_QUEUED_JOBS, room->few_jobs, room->few_damage, false};
    return &room->work;
}

/* False if the block needs another batch. */
static bool add(batch *work, const cuw_block *block, cuw_zones_task task) {
    if (work->count &&
        (work->context != block->context || work->count + CUW_JOBS_PER_BLOCK > work->capacity))
        return false;
    work->context = block->context;
    work->count += cuw_zones_jobs(block, task, work->jobs + work->count);
    return true;
}

/* Releases CUW_LOCK_GUARD. */
static void finish(cuw_call *call, batch *work) {
    memset(work->corruption, 0, work->count * sizeof *work->corruption);
    cuw_result result =
        work->count ? cuw_device->run_jobs(work->context, work->jobs, work->count, work->corruption)
                    : CUW_RESULT_OK;
    cuw_unlock(CUW_LOCK_GUARD);
    work->failed |= result != CUW_RESULT_OK;
    if (cuw_result_is_fault(result))
        cuw_launch_log_report_fault(call, result);
    cuw_corruption_report(&(cuw_discovery){call, NULL, 0}, work->corruption, work->count);
    work->count = 0;
}

/* A block that the program may have freed with plain CUDA must not be touched. */
static bool is_checkable(const cuw_block *block) {
    bool marked = block->state == CUW_BLOCK_LIVE
                      ? block->guarded
                      : block->state == CUW_BLOCK_QUARANTINED && block->poisoned;
    return marked && !block->busy && block->serial >= cuw_process_first_serial() &&
           cuw_address_seems_intact(block);
}

static void sweep(cuw_call *call, cuw_zones_task task) {
    batch_room room;
    cuw_lock(CUW_LOCK_REGISTRY);
    size_t blocks = cuw_blocks_count();
    cuw_unlock(CUW_LOCK_REGISTRY);
    batch *work = open_batch(&room, 2 * blocks);

    for (uintptr_t done = 0, more = true; more;) {
        cuw_lock(CUW_LOCK_GUARD);
        cuw_lock(CUW_LOCK_REGISTRY);
        cuw_block *block = cuw_blocks_after(done);
        for (; block && (!is_checkable(block) || add(work, block, task));
             block = cuw_blocks_next(block))
            done = cuw_block_key(block);
        more = block != NULL;
        cuw_unlock(CUW_LOCK_REGISTRY);
        finish(call, work);
    }
    free(room.storage);
    if (blocks)
        cuw_count(CUW_COUNT_SWEEPS);
}

bool cuw_sweep_all(cuw_call *call) {
    uint64_t before = cuw_corruption_found();
    cuw_burst_end(call);
    cuw_patrol_collect(call, false);
    sweep(call, CUW_ZONES_VERIFY);
    return cuw_corruption_found() != before;
}

void cuw_sweep_after_wait(cuw_call *call, bool idle) {
    static cuw_budget budget;
    cuw_burst_end(call);
    cuw_patrol_collect(call, false);
    /* On a busy device our kernel could hold the host up for as long as the program's runs. */
    uint64_t since = idle && !cuw_process_closing() ? cuw_budget_open(&budget) : 0;
    if (!since)
        return;
    uint64_t ended = cuw_launch_log_ended();
    sweep(call, CUW_ZONES_GLANCE);
    cuw_launch_log_acquit(ended);
    cuw_budget_spend(&budget, since);
}

static void add_once(batch *work, const cuw_block *block) {
    if (!block || block->context != work->context || !is_checkable(block))
        return;
    for (size_t i = 0; i < work->count; i++)
        if (work->jobs[i].start - block->start < block->extent)
            return;
    add(work, block, CUW_ZONES_GLANCE);
}

/* Whether every live block fits, leaving room for freed ones among the arguments. */
static bool add_all(batch *work) {
    enum { MOST_VISITED = 256, SPARE = 8 };
    if (cuw_blocks_count() > MOST_VISITED)
        return false;
    CUW_EACH_BLOCK (block)
        if (block->state == CUW_BLOCK_LIVE && block->context == work->context &&
            is_checkable(block) &&
            (!add(work, block, CUW_ZONES_GLANCE) || work->count + SPARE > work->capacity))
            return false;
    return true;
}

/* The same from launch to launch, until the registry changes. Under CUW_LOCK_GUARD. */
static struct {
    uint64_t version;
    uint32_t context;
    bool fit;
    size_t count;
    cuw_job jobs[CUW_QUEUED_JOBS];
} live;

static void update_live(uint32_t context) {
    if (live.version == cuw_blocks_version() && live.context == context)
        return;
    batch work = {context, 0, CUW_QUEUED_JOBS, live.jobs, NULL, false};
    live.version = cuw_blocks_version();
    live.context = context;
    live.fit = add_all(&work);
    live.count = live.fit ? work.count : 0;
}

void cuw_sweep_after_launch(const cuw_launch_record *launch) {
    uint32_t context = cuw_device->context();
    cuw_patrol_make_room();
    cuw_lock(CUW_LOCK_GUARD);
    cuw_lock(CUW_LOCK_REGISTRY);
    update_live(context);
    batch work = {context, live.count, CUW_QUEUED_JOBS, live.jobs, NULL, false};
    for (int i = 0; i < launch->pointer_count; i++) {
        const cuw_block *given = cuw_blocks_innermost(launch->pointers[i].address);
        if (given && (!live.fit || given->state != CUW_BLOCK_LIVE)) {
            add_once(&work, given);
            add_once(&work, cuw_blocks_holding(cuw_block_key(given) - 1));
        }
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_patrol_after_launch(launch->number, launch->stream, work.jobs, work.count);
    cuw_unlock(CUW_LOCK_GUARD);
}

bool cuw_sweep_blocks(cuw_call *call, const cuw_block *const *blocks, size_t count,
                      cuw_zones_task task) {
    batch_room room;
    batch *work = open_batch(&room, 2 * count);
    for (size_t i = 0; i < count;) {
        cuw_lock(CUW_LOCK_GUARD);
        while (i < count && add(work, blocks[i], task))
            i++;
        finish(call, work);
    }
    free(room.storage);
    return !work->failed;
}
