/* Sends the backend to arm and check one block, at once or in the program's stream.
 *
 * A patrol's memory must not be freed under it. So blocks are chosen and patrols sent under
 * CUW_LOCK_GUARD, and a block's record stops being live before its free takes that lock. */
#ifndef CUW_CHECKERS_REDZONE_PENDING_H
#define CUW_CHECKERS_REDZONE_PENDING_H

#include "checkers/redzone/jobs.h"
#include "core/call.h"

/* Waits for the outcome, and reports any corruption. Returns whether the task was done. */
bool cuw_patrol_now(cuw_call *call, const cuw_block *block, cuw_zones_task task);

/* The block is busy until the patrol has been collected. Returns whether it was sent. */
bool cuw_queue_check(cuw_block *block, cuw_zones_task task, cuw_stream stream);

/* Sends jobs to run after a launch. Needs CUW_LOCK_GUARD, and room from cuw_patrol_make_room. */
void cuw_patrol_after_launch(uint64_t launch, cuw_stream stream, const cuw_job *jobs, size_t count);
void cuw_patrol_make_room(void);

/* Collects the patrols that have ended; with `wait`, all. */
void cuw_patrol_collect(cuw_call *call, bool wait);
bool cuw_patrol_any_pending(void);
/* Waits for the patrols that may still touch the block. */
void cuw_patrol_wait_for(const cuw_block *block);

/* The first launch after which a patrol never started, or 0. */
uint64_t cuw_patrol_failed_launch(void);

#endif
