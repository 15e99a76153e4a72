#include "checkers/redzone/jobs.h"

#define GLANCE_ZONE (2 * CUW_KIB)
#define GLANCE_POISON (32 * CUW_KIB)

static size_t add(cuw_job *job, uintptr_t from, uintptr_t to, uint32_t word, uint32_t action) {
    *job = (cuw_job){from, to - from, word, action};
    return to > from;
}

static size_t add_zone(cuw_job *jobs, uintptr_t from, uintptr_t to, cuw_zones_task task) {
    uint32_t action = task == CUW_ZONES_ARM ? CUW_JOB_FILL : CUW_JOB_VERIFY;
    if (task != CUW_ZONES_GLANCE || to - from <= 2 * GLANCE_ZONE)
        return add(jobs, from, to, CUW_WORD_GUARD, action);
    return add(jobs, from, from + GLANCE_ZONE, CUW_WORD_GUARD, action) +
           add(jobs + 1, to - GLANCE_ZONE, to, CUW_WORD_GUARD, action);
}

size_t cuw_zones_jobs(const cuw_block *block, cuw_zones_task task, cuw_job *jobs) {
    uintptr_t base = block->base, end = base + block->bytes;
    size_t count = 0;
    if (block->guarded) {
        count += add_zone(jobs, block->start, base, task);
        count += add_zone(jobs + count, end, block->start + block->extent, task);
    }
    if (task == CUW_ZONES_ARM && block->filled)
        count += add(jobs + count, base, end, CUW_WORD_UNWRITTEN, CUW_JOB_FILL);
    else if (task == CUW_ZONES_POISON)
        count += add(jobs + count, base, end, CUW_WORD_GUARD, CUW_JOB_FILL);
    else if (block->poisoned)
        count += add(jobs + count, base,
                     task == CUW_ZONES_GLANCE ? cuw_min(end, base + GLANCE_POISON) : end,
                     CUW_WORD_GUARD, CUW_JOB_VERIFY);
    return count;
}
