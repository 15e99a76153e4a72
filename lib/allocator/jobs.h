/* Turns a task for one block into jobs, each of which fills or verifies one address range. */
#ifndef CUW_ALLOCATOR_JOBS_H
#define CUW_ALLOCATOR_JOBS_H

#include "base/block.h"
#include "device/jobs.h"

typedef enum {
    CUW_REDZONE_ARM,   /* Fills the red zones, and also the block if it has CUW_HAS_FILL. */
    CUW_REDZONE_QUICK, /* Verifies only the parts where stray writes most often land. */
    CUW_REDZONE_VERIFY,
    CUW_REDZONE_POISON /* Verifies the red zones, and fills the block with poison. */
} cuw_redzone_task;

enum { CUW_JOBS_PER_BLOCK = 5 };

/* Writes at most CUW_JOBS_PER_BLOCK jobs, and returns their number. */
size_t cuw_redzone_jobs(const cuw_block *block, cuw_redzone_task task, cuw_job *jobs);

#endif
