/* Compares the footprint of each launch with the launches, copies and fills that are not ordered
 * with it. Races are queued as late findings (core/late.h). */
#ifndef CUW_CHECKERS_RACE_WORK_H
#define CUW_CHECKERS_RACE_WORK_H

#include "core/kernels/footprint.h"

/* Adds work that has just been enqueued, and takes ownership of the footprint. If that is null, the
 * access's region says which bytes the work uses. */
void cuw_work_add(const cuw_access *access, cuw_footprint *footprint);
/* Compares the work whose footprints have become complete. The caller holds CUW_LOCK_ACCESS. */
void cuw_work_compare_ended(void);
/* Like cuw_work_compare_ended, but takes the lock itself, and also drops the work that can no
 * longer race. */
void cuw_work_settle(void);
/* Empties the list in the child of a fork, without freeing the parent's work. */
void cuw_work_forget(void);

#endif
