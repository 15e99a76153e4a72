/* Asynchronous red zone checks. They are queued in the program's streams, and their results are
 * collected later. */
#ifndef CUW_ALLOCATOR_PENDING_H
#define CUW_ALLOCATOR_PENDING_H

#include "allocator/jobs.h"
#include "core/call.h"

/* Queues the task in the stream, and returns whether that succeeded. The check is counted in the
 * block's `pending` until it is collected. */
bool cuw_pending_queue(cuw_block *block, cuw_redzone_task task, cuw_stream stream);

/* Queues jobs behind a launch. The caller must call cuw_pending_make_room first, and then hold
 * CUW_LOCK_GUARD. */
void cuw_pending_queue_after(const cuw_launch_record *launch, const cuw_job *jobs, size_t count);
/* Collects finished checks if many are queued. Under --pinpoint it may also wait for some. */
void cuw_pending_make_room(void);

/* Reports the results of the checks that have finished. With `wait`, waits for all checks. */
void cuw_pending_collect(cuw_call *call, bool wait);
bool cuw_pending_any(void);
/* Waits for the checks that may still touch the block. */
void cuw_pending_wait_for(const cuw_block *block);
/* Drops all checks in a forked child. The list is not read, because another thread of the parent
 * may have been changing it. */
void cuw_pending_forget(void);

#endif
