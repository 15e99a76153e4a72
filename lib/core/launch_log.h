/* Logs the latest launches and their pointer arguments, so that a report can name suspects. */
#ifndef CUW_CORE_LAUNCH_LOG_H
#define CUW_CORE_LAUNCH_LOG_H

#include "report/finding.h"

enum { CUW_LOGGED_LAUNCHES = 1024 };

/* Adds a launch to the log, and sets its number. */
void cuw_launch_log_add(cuw_launch_record *launch);

/* Returns the access that stands for passing this pointer to the kernel. */
cuw_access cuw_launch_access(const cuw_launch_record *launch, const cuw_pointer_argument *pointer,
                             const cuw_block *block);
/* Returns the next deferred launch that may not have ended, or null. The `spared` newest launches
 * are left for later. Each launch is returned once, and must be taken before the ring overwrites
 * it. The caller holds CUW_LOCK_ORDER. */
const cuw_launch_record *cuw_launch_log_take_deferred(uint64_t spared);

/* Returns the number up to which all launches are known to have ended. */
uint64_t cuw_launch_log_ended(void);
/* Copies the oldest launches that are not known to have ended, one for each kernel and call site.
 * Returns how many. */
size_t cuw_launch_log_unfinished(cuw_launch_record *found, size_t most);
/* Records that every red zone was intact after the launches up to this number. */
void cuw_launch_log_mark_verified(uint64_t number);
/* Records that the work after this launch never started, because device code had failed. Passing 0
 * clears the record. */
void cuw_launch_log_cut_off(uint64_t number);

/* Finds the launches that may have corrupted the block. `checked` is the number of the launch right
 * after which the block was checked, or 0. */
void cuw_launch_log_blame_corruption(const cuw_block *block, uint64_t checked,
                                     cuw_suspects *suspects);
/* Finds the launches that may have faulted. `symbol` is the faulting kernel if that is known, and
 * otherwise null. */
void cuw_launch_log_blame_fault(const char *symbol, cuw_suspects *suspects);

#endif
