/* Computes the ranges that each red zone task covers. A quick check reads only both ends of a large
 * red zone, and only the start of a poisoned block. */
#include "allocator/jobs.h"
#include "base/assert.h"

#define QUICK_ZONE (2 * CUW_KIB)
#define QUICK_POISON (32 * CUW_KIB)

static size_t add(cuw_job *job, uintptr_t from, uintptr_t to, uint32_t word, uint32_t action) {
    *job = (cuw_job){from, to - from, word, action};
    return to > from;
}

static size_t add_zone(cuw_job *jobs, uintptr_t from, uintptr_t to, cuw_redzone_task task) {
    uint32_t action = task == CUW_REDZONE_ARM ? CUW_JOB_FILL : CUW_JOB_VERIFY;
    if (task != CUW_REDZONE_QUICK || to - from <= 2 * QUICK_ZONE)
        return add(jobs, from, to, CUW_WORD_GUARD, action);
    return add(jobs, from, from + QUICK_ZONE, CUW_WORD_GUARD, action) +
           add(jobs + 1, to - QUICK_ZONE, to, CUW_WORD_GUARD, action);
}

size_t cuw_redzone_jobs(const cuw_block *block, cuw_redzone_task task, cuw_job *jobs) {
    uintptr_t base = block->base, end = base + block->bytes;
    size_t count = 0;
    if (block->flags & CUW_HAS_REDZONE) {
        count += add_zone(jobs, block->start, base, task);
        count += add_zone(jobs + count, end, block->start + block->extent, task);
    }
    if (task == CUW_REDZONE_ARM && block->flags & CUW_HAS_FILL)
        count += add(jobs + count, base, end, CUW_WORD_UNWRITTEN, CUW_JOB_FILL);
    else if (task == CUW_REDZONE_POISON)
        count += add(jobs + count, base, end, CUW_WORD_GUARD, CUW_JOB_FILL);
    else if (block->flags & CUW_HAS_POISON)
        count += add(jobs + count, base,
                     task == CUW_REDZONE_QUICK ? cuw_min(end, base + QUICK_POISON) : end,
                     CUW_WORD_GUARD, CUW_JOB_VERIFY);
    CUW_ASSERT(count <= CUW_JOBS_PER_BLOCK);
    return count;
}
