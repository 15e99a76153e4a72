/* The latest launches and their pointer arguments, to say which may be to blame. */
#ifndef CUW_CORE_LAUNCH_LOG_H
#define CUW_CORE_LAUNCH_LOG_H

#include "report/finding.h"

enum { CUW_LOGGED_LAUNCHES = 1024 };

/* Sets the launch's number. */
void cuw_launch_log_add(cuw_launch_record *launch);

/* The kernel's access through that pointer. */
cuw_access cuw_launch_access(const cuw_launch_record *launch, const cuw_pointer_argument *pointer,
                             const cuw_block *block);
/* The next deferred launch that may not have ended, or null; but none of the `spared` newest. Each
 * is given once, and must be asked for before the log drops it. Needs CUW_LOCK_ORDER. */
const cuw_launch_record *cuw_launch_log_take_deferred(uint64_t spared);

/* The number up to which all launches are known to have ended. */
uint64_t cuw_launch_log_ended(void);
/* Copies the oldest launches that are not known to have ended, one for each kernel and call site.
 * Returns how many. */
size_t cuw_launch_log_unfinished(cuw_launch_record *found, size_t most);
/* Every red zone has been seen intact after those launches. */
void cuw_launch_log_acquit(uint64_t number);
/* The work after this launch never started, because device code had failed. 0 forgets that. */
void cuw_launch_log_cut_off(uint64_t number);

/* The launches that may have corrupted the block. `checked` is the one after which it was checked,
 * or 0. */
void cuw_launch_log_blame_corruption(const cuw_block *block, uint64_t checked,
                                     cuw_suspects *suspects);
void cuw_launch_log_blame_fault(cuw_suspects *suspects);

#endif
