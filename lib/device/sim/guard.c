#include "device/sim/guard.h"
#include "base/heap.h"
#include "base/locks.h"
#include "device/pattern.h"
#include "device/sim/allocations.h"

struct cuw_pending_check {
    size_t count;
    cuw_corruption corruption[];
};

/* These work on `bytes`, which hold the contents of the job's addresses. */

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

cuw_result cuw_sim_check(uint32_t context, const cuw_job *jobs, size_t count,
                         cuw_corruption *corruption) {
    (void)context;
    cuw_lock(CUW_LOCK_BACKEND);
    for (size_t i = 0; i < count; i++) {
        const cuw_allocation *found = cuw_allocations_find(jobs[i].start, 1);
        if (found && found->storage)
            work_in(found->storage, &jobs[i], &corruption[i]);
        else if (found)
            work_on((unsigned char *)jobs[i].start, &jobs[i], &corruption[i]);
    }
    cuw_unlock(CUW_LOCK_BACKEND);
    return CUW_RESULT_OK;
}

cuw_result cuw_sim_queue_check(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                               const cuw_job *jobs, size_t count, cuw_pending_check **check) {
    (void)stream, (void)after;
    *check = cuw_heap_alloc(sizeof **check + count * sizeof(cuw_corruption));
    if (!*check)
        return CUW_RESULT_NO_MEMORY;
    (*check)->count = count;
    return cuw_sim_check(context, jobs, count, (*check)->corruption);
}

cuw_result cuw_sim_queue_quick_check(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                     size_t count, cuw_pending_check **check) {
    return cuw_sim_queue_check(context, stream, NULL, jobs, count, check);
}

cuw_result cuw_sim_collect(cuw_pending_check *check, bool wait, cuw_corruption *corruption) {
    (void)wait;
    memcpy(corruption, check->corruption, check->count * sizeof *corruption);
    free(check);
    return CUW_RESULT_OK;
}
