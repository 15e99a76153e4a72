/* The jobs that put red zones and poison around and in a block, and check them. */
#ifndef CUW_ALLOCATOR_JOBS_H
#define CUW_ALLOCATOR_JOBS_H

#include "base/block.h"
#include "device/jobs.h"

typedef enum {
    CUW_REDZONE_ARM,   /* fills the zones, and the block if it is to be */
    CUW_REDZONE_QUICK, /* verifies the parts where stray writes most often land */
    CUW_REDZONE_VERIFY,
    CUW_REDZONE_POISON /* verifies the zones and poisons the block */
} cuw_redzone_task;

enum { CUW_JOBS_PER_BLOCK = 5 };

/* Returns how many jobs it has written. */
size_t cuw_redzone_jobs(const cuw_block *block, cuw_redzone_task task, cuw_job *jobs);

#endif
