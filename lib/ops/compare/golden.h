/* Golden results, which one run records and later runs compare against. Each name and MPI rank has
 * a series of files, with one file for each step. */
#ifndef CUW_OPS_COMPARE_GOLDEN_H
#define CUW_OPS_COMPARE_GOLDEN_H

#include "ops/compare/compare.h"
#include "ops/compare/series_files.h"

/* Records or compares the next step of a series. The program's values are the comparison's second
 * array. This function sets the first array to the recorded values. */
void cuw_check_golden(cuw_call *call, const char *name, cuw_comparison *comparison);

/* Call this at exit with the program's status. If the status is 0, each series that this run has
 * rewritten without a missing step replaces the old series. */
void cuw_golden_conclude(int exit_status);

#endif
