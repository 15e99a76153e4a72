/* Red zone checks that are queued in the program's streams, and collected later. */
#ifndef CUW_ALLOCATOR_PENDING_H
#define CUW_ALLOCATOR_PENDING_H

#include "allocator/jobs.h"
#include "core/call.h"

/* Returns whether the task was queued. It counts in the block's `pending` until it is collected. */
bool cuw_pending_queue(cuw_block *block, cuw_redzone_task task, cuw_stream stream);

/* Queues jobs after a launch. Needs CUW_LOCK_GUARD, and room from cuw_pending_make_room. */
void cuw_pending_queue_after(const cuw_launch_record *launch, const cuw_job *jobs, size_t count);
void cuw_pending_make_room(void);

/* Collects the checks that have ended; with `wait`, all. */
void cuw_pending_collect(cuw_call *call, bool wait);
bool cuw_pending_any(void);
/* Waits for the checks that may still touch the block. */
void cuw_pending_wait_for(const cuw_block *block);
/* In a forked child, whose parent may have been changing the list. */
void cuw_pending_forget(void);

#endif
