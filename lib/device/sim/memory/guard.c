/* The simulator's red zone checks and fences. */
#include "device/guard.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "device/pattern.h"
#include "device/sim/await.h"
#include "device/sim/direct.h"
#include "device/sim/kernels/kernels.h"
#include "device/sim/listener.h"
#include "device/sim/memory/allocations.h"
#include "device/sim/queues.h"

struct cuw_pending_check {
    int device;
    cuw_result failure; /* The failure of an earlier kernel. The check does not run after one. */
    cuw_sim_work work;
    size_t count;
    cuw_corruption *corruption;
    cuw_job jobs[];
};

/* In the next three functions, `bytes` points to where the contents of the job's range are
 * stored. */

static void verify(unsigned char *bytes, const cuw_job *job, cuw_corruption *corruption) {
    size_t same = 0;
    while (same < cuw_min(job->bytes, 4) &&
           bytes[same] == cuw_pattern_byte(job->word, job->start + same))
        same++;
    if (same == cuw_min(job->bytes, 4) && !memcmp(bytes, bytes + same, job->bytes - same))
        return;
    for (uintptr_t at = job->start; at < job->start + job->bytes; at++, bytes++) {
        unsigned char right = cuw_pattern_byte(job->word, at);
        if (*bytes == right)
            continue;
        if (!corruption->first)
            *corruption = (cuw_corruption){at, at, job->word};
        if (at / 4 == corruption->first / 4)
            corruption->found ^= (uint32_t)(*bytes ^ right) << at % 4 * 8;
        corruption->last = at;
        *bytes = right;
    }
}

static void erase(unsigned char *bytes, const cuw_job *job) {
    for (size_t at = -job->start % 4; at + 4 <= job->bytes; at += 4)
        if (!memcmp(bytes + at, &job->word, 4))
            memset(bytes + at, 0, 4);
}

static void work_on(unsigned char *bytes, const cuw_job *job, cuw_corruption *corruption) {
    if (job->action == CUW_JOB_FILL)
        cuw_pattern_fill(bytes, job->start, job->word, job->bytes);
    else if (job->action == CUW_JOB_VERIFY)
        verify(bytes, job, corruption);
    else
        erase(bytes, job);
}

static void work_in(cuw_storage *storage, const cuw_job *job, cuw_corruption *corruption) {
    for (cuw_job part = *job; part.start < job->start + job->bytes; part.start += part.bytes) {
        uint32_t word;
        part.bytes = job->start + job->bytes - part.start;
        bool uniform = cuw_storage_tile(storage, part.start, &part.bytes, &word);
        bool all_match = uniform && word == job->word;
        if (job->action == CUW_JOB_FILL || (job->action == CUW_JOB_ERASE && all_match))
            cuw_storage_fill(storage, part.start, job->action == CUW_JOB_FILL ? job->word : 0,
                             part.bytes);
        else if (!uniform || (job->action == CUW_JOB_VERIFY && !all_match))
            work_on(cuw_storage_open(storage, part.start), &part, corruption);
    }
}

static void run_one(cuw_job job, cuw_corruption *corruption) {
    const cuw_allocation *found = cuw_allocations_find(job.start, 1);
    if (found && found->storage)
        work_in(found->storage, &job, corruption);
    else if (found)
        work_on((unsigned char *)job.start, &job, corruption);
}

static void run_all(const cuw_job *jobs, size_t count, cuw_corruption *corruption) {
    for (const cuw_job *job = jobs; job < jobs + count; job++, corruption++)
        run_one(*job, corruption);
}

static cuw_result run_jobs(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_corruption *corruption) {
    (void)context;
    cuw_lock(CUW_LOCK_SIMULATOR);
    run_all(jobs, count, corruption);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return CUW_RESULT_OK;
}

static void run_check(void *data) {
    cuw_pending_check *check = *(cuw_pending_check **)data;
    if (!(check->failure = cuw_sim_unseen_failure(check->device)))
        run_all(check->jobs, check->count, check->corruption);
}

static cuw_result queue_check(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                              const cuw_job *jobs, size_t count, cuw_pending_check **queued) {
    (void)context;
    cuw_pending_check *check =
        cuw_heap_alloc(sizeof *check + count * (sizeof *jobs + sizeof(cuw_corruption)));
    if (!check)
        return CUW_RESULT_NO_MEMORY;
    check->device = cuw_sim_device();
    check->count = count;
    check->corruption = (cuw_corruption *)(check->jobs + count);
    memcpy(check->jobs, jobs, count * sizeof *jobs);
    cuw_result result = after ? cuw_queues_add_wait(stream, after->work) : CUW_RESULT_OK;
    if (result ||
        (result = cuw_queues_add(stream, run_check, &check, sizeof(void *), &check->work)))
        cuw_heap_free(check);
    else
        *queued = check;
    return result;
}

static cuw_result queue_quick_check(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                    size_t count, cuw_pending_check **check) {
    return queue_check(context, stream, NULL, jobs, count, check);
}

static cuw_result collect(cuw_pending_check *check, bool wait, cuw_corruption *corruption) {
    if (wait)
        cuw_queues_await(check->work);
    else if (!cuw_queues_done(check->work))
        return CUW_RESULT_NOT_READY;
    memcpy(corruption, check->corruption, check->count * sizeof *corruption);
    cuw_result failure = check->failure;
    cuw_heap_free(check);
    return failure;
}

static size_t footprint(size_t bytes) {
    return cuw_round_up(bytes, CUW_PACKING);
}

static cuw_result discard(uint32_t context, const cuw_memory *memory, void *ptr) {
    (void)context;
    return cuw_sim_backend.release(memory, ptr);
}

static uintptr_t current_pool(int device) {
    uintptr_t chosen = cuw_sim_devices[device].pool;
    return chosen ? chosen : 1 + (uintptr_t)device;
}

static cuw_result wait_like_free(uint32_t context) {
    cuw_result refusal = cuw_sim_try_free ? cuw_sim_try_free() : CUW_RESULT_OK;
    if (refusal)
        return refusal;
    cuw_queues_await(cuw_queues_of_device(cuw_sim_device_of_number(context)));
    return cuw_sim_finish_wait();
}

/* A large simulated block has gaps around it anyway. It is allocated as stream-ordered so that it
 * survives a reset. */
static cuw_result fence_map(size_t bytes, uintptr_t *start) {
    static const cuw_memory mapping = {.space = CUW_SPACE_DEVICE, .ordered = true};
    return cuw_sim_backend.acquire(&mapping, bytes, (void **)start);
}

static void fence_unmap(uintptr_t start, size_t bytes) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_allocations_unmap(cuw_allocations_find(start, bytes));
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

/* Returns the host address of the bytes. The caller must hold memory (cuw_sim_hold_memory). */
static void *open_bytes(const void *address, size_t bytes) {
    cuw_window window;
    bool is_ours = cuw_sim_open((uintptr_t)address, bytes, &window);
    return (void *)((uintptr_t)address + (is_ours ? window.to_host : 0));
}

static cuw_result copy_now(uint32_t context, void *to, const void *from, size_t bytes) {
    cuw_window unused;
    (void)context;
    cuw_sim_hold_memory(1);
    bool has_device_end = cuw_sim_open((uintptr_t)from, bytes, &unused) ||
                          (cuw_mode()->is_on_gpu && cuw_sim_open((uintptr_t)to, bytes, &unused));
    if (has_device_end)
        memcpy(open_bytes(to, bytes), open_bytes(from, bytes), bytes);
    cuw_sim_hold_memory(-1);
    return has_device_end ? CUW_RESULT_OK : CUW_RESULT_INVALID_VALUE;
}

static void *reserve(uint32_t context, size_t bytes) {
    return (void *)cuw_sim_alloc_internal(CUW_SPACE_DEVICE, cuw_sim_device_of_number(context),
                                          bytes);
}

static uintptr_t share(uint32_t context, void *pages, size_t bytes) {
    static const cuw_memory registered = {.space = CUW_SPACE_PINNED, .registered = true};
    (void)context;
    return cuw_sim_backend.acquire(&registered, bytes, &pages) ? 0 : (uintptr_t)pages;
}

static cuw_result upload(cuw_stream stream, void *to, const void *from, size_t bytes) {
    return cuw_sim_backend.transfer(
        &(cuw_transfer){cuw_operand_of(cuw_region_linear((uintptr_t)to, bytes), CUW_SIDE_DEVICE),
                        cuw_operand_of(cuw_region_linear((uintptr_t)from, bytes), CUW_SIDE_HOST),
                        .async = true, .stream = stream});
}

static uint64_t stream_id(cuw_stream stream) {
    return stream == CUW_STREAM_PER_THREAD ? (uint64_t)pthread_self() : (uintptr_t)stream;
}

const cuw_guard_table cuw_sim_guard = {
    .granule = CUW_PACKING,
    .footprint = footprint,
    .discard = discard,
    .current_pool = current_pool,
    .wait_like_free = wait_like_free,
    .await_all_work = cuw_sim_await_kernels,
    .run_jobs = run_jobs,
    .queue_check = queue_check,
    .queue_quick_check = queue_quick_check,
    .collect = collect,
    .fence_map = fence_map,
    .fence_unmap = fence_unmap,
    .fence_release = cuw_storage_release,
    .copy_now = copy_now,
    .reserve = reserve,
    .share = share,
    .upload = upload,
    .stream_id = stream_id,
};
