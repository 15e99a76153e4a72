/* Compares the footprints of launches with those of other launches, copies and fills that nothing
 * orders them with. The findings are late ones. */
#ifndef CUW_CHECKERS_RACE_WORK_H
#define CUW_CHECKERS_RACE_WORK_H

#include "core/kernels/footprint.h"

/* Work that has just been enqueued. Takes the footprint over; with none, it has a region. */
void cuw_work_add(const cuw_access *access, cuw_footprint *footprint);
/* Compares the work that has ended. Needs CUW_LOCK_ACCESS. */
void cuw_work_learn(void);
/* The same, and drops what can race no more. */
void cuw_work_settle(void);
/* In a child, which does not own it. */
void cuw_work_forget(void);

#endif
