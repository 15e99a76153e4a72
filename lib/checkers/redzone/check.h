/* Checks the red zones and the poison of many blocks at a time. */
#ifndef CUW_CHECKERS_REDZONE_CHECK_H
#define CUW_CHECKERS_REDZONE_CHECK_H

#include "checkers/redzone/jobs.h"
#include "core/call.h"
#include "core/launch_log.h"

/* Verifies every block whole. `call` may be null. Returns whether it found corruption. */
bool cuw_sweep_all(cuw_call *call);

/* Glances at every block, if the device is idle and the time budget allows. */
void cuw_sweep_after_wait(cuw_call *call, bool idle);

/* Queues a glance behind a launch: at all blocks if they are few, else at those it was given. */
void cuw_sweep_after_launch(const cuw_launch_record *launch);

/* The jobs for this many small blocks still travel as the kernel's argument. */
enum { CUW_SWEEP_BLOCKS = (CUW_QUEUED_JOBS - CUW_JOBS_PER_BLOCK) / 2 };

/* For blocks that no sweep visits meanwhile. Returns whether the task was done. */
bool cuw_sweep_blocks(cuw_call *call, const cuw_block *const *blocks, size_t count,
                      cuw_zones_task task);

#endif
