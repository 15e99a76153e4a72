/* Reports the use of a pair's older side. */
#ifndef CUW_CHECKERS_STALE_STALE_H
#define CUW_CHECKERS_STALE_STALE_H

#include "checkers/stale/pairs.h"
#include "core/kernels/footprint.h"

/* Does nothing if nothing was found. */
void cuw_stale_report(cuw_cause cause, const cuw_stale_use *found, const cuw_access *use);

/* Comes before a launch or copy, which may change the device side. */
void cuw_stale_find_agreement(void);

/* A kernel or MPI is given the block; and then that kernel has been launched. */
void cuw_stale_note_given(const cuw_access *access);
void cuw_stale_note_launch(const cuw_launch_record *launch, cuw_footprint *footprint);

/* The access is an operand of a library call. */
void cuw_stale_note_operand(const cuw_access *access);

/* Tells whether a pair of that size can still be watched. */
bool cuw_stale_can_afford(size_t bytes);

#endif
