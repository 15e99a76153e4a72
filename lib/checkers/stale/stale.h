/* Reports uses of the stale side of a pair. */
#ifndef CUW_CHECKERS_STALE_STALE_H
#define CUW_CHECKERS_STALE_STALE_H

#include "checkers/stale/pairs.h"
#include "core/kernels/footprint.h"

/* Reports the stale use in `found`, if there is one. */
void cuw_stale_report(cuw_cause cause, const cuw_stale_use *found, const cuw_access *use);

/* Compares the sides of the parts that are in doubt. Call this before a launch or a copy, which may
 * change the device side. */
void cuw_stale_find_agreement(void);

/* The first notes that a kernel or MPI is given a block. The second follows when that kernel has
 * been launched. */
void cuw_stale_note_given(const cuw_access *access);
void cuw_stale_note_launch(const cuw_launch_record *launch, cuw_footprint *footprint);

/* Applies an operand of a library call to the pairs. */
void cuw_stale_note_operand(const cuw_access *access);

/* Tells whether a pair of that size can still be watched. */
bool cuw_stale_can_afford(size_t bytes);

#endif
