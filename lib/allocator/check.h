/* Red zone checks that run at once, beside the program's work.
 *
 * Memory must not be freed under a check. So blocks are chosen and checked under CUW_LOCK_GUARD,
 * and a free first changes the block's record and then calls cuw_redzone_barrier. */
#ifndef CUW_ALLOCATOR_CHECK_H
#define CUW_ALLOCATOR_CHECK_H

#include "allocator/jobs.h"
#include "core/call.h"

/* For a block that no check of all blocks visits meanwhile. Returns whether the task was done. */
bool cuw_redzone_check(cuw_call *call, const cuw_block *block, cuw_redzone_task task);
/* The same for many: `next` gives each in turn, and then null. */
bool cuw_redzone_check_each(cuw_call *call, cuw_redzone_task task, size_t count,
                            const cuw_block *(*next)(void *data), void *data);

/* Verifies every block whole. `call` may be null. Returns whether it found corruption. */
bool cuw_redzone_check_all(cuw_call *call);
/* A quick check of every block, if the time budget allows. */
void cuw_redzone_check_when_idle(cuw_call *call);
/* Queues a quick check behind a launch: of all blocks if they are few, else of those it was given.
 */
void cuw_redzone_check_after(const cuw_launch_record *launch);

/* Waits for the check that is running. */
void cuw_redzone_barrier(void);

#endif
