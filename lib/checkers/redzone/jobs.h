/* The words that mark memory, and the jobs that put them around a block and check them. */
#ifndef CUW_CHECKERS_REDZONE_JOBS_H
#define CUW_CHECKERS_REDZONE_JOBS_H

#include "device/jobs.h"
#include "registry/blocks.h"

/* In a new block: a NaN both as float and as double. */
#define CUW_WORD_UNWRITTEN 0x7ffbad11U
/* In red zones and freed blocks. It is a tiny number and no NaN, so that a stray += changes it. */
#define CUW_WORD_GUARD 0x0badf1eaU

typedef enum {
    CUW_ZONES_ARM,    /* fills the zones, and the block if it is to be */
    CUW_ZONES_GLANCE, /* verifies the parts where stray writes most often land */
    CUW_ZONES_VERIFY,
    CUW_ZONES_POISON /* verifies the zones and poisons the block */
} cuw_zones_task;

enum { CUW_JOBS_PER_BLOCK = 5 };

/* Returns how many jobs it has written. */
size_t cuw_zones_jobs(const cuw_block *block, cuw_zones_task task, cuw_job *jobs);

#endif
