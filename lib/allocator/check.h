/* Fills and verifies red zones synchronously, on a private stream beside the program's work.
 * allocator/layout.h explains red zones, and allocator/pending.h has the asynchronous checks.
 *
 * A block must not be freed while a check is reading it. So a check selects its blocks and runs
 * under CUW_LOCK_GUARD, and a free first changes the block's record and then calls
 * cuw_redzone_barrier. */
#ifndef CUW_ALLOCATOR_CHECK_H
#define CUW_ALLOCATOR_CHECK_H

#include "allocator/jobs.h"
#include "core/call.h"

/* Runs the task on one block and reports any corruption. The block's record must be in a state that
 * concurrent checks of all blocks skip. Returns whether the task was carried out. */
bool cuw_redzone_check(cuw_call *call, const cuw_block *block, cuw_redzone_task task);
/* Like cuw_redzone_check, for up to `count` blocks. `next` returns each block, and then null. */
bool cuw_redzone_check_each(cuw_call *call, cuw_redzone_task task, size_t count,
                            const cuw_block *(*next)(void *data), void *data);

/* Verifies all red zones and poison in full. Returns whether it found corruption. `call` may be
 * null. */
bool cuw_redzone_check_all(cuw_call *call);
/* Runs a quick check of every block, if the time budget allows. */
void cuw_redzone_check_when_idle(cuw_call *call);
/* Queues a quick check behind a launch, for --pinpoint. The check covers the blocks that the
 * kernel's arguments point into, and all other live blocks if there are few enough. */
void cuw_redzone_check_after(const cuw_launch_record *launch);

/* Waits for any synchronous check that is in progress. */
void cuw_redzone_barrier(void);

#endif
