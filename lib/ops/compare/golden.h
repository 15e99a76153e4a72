/* Results that one run records and later runs compare with: a series of files for each name and
 * rank, with a file for each step. */
#ifndef CUW_OPS_COMPARE_GOLDEN_H
#define CUW_OPS_COMPARE_GOLDEN_H

#include "ops/compare/compare.h"
#include "ops/compare/series_files.h"

/* The values are the comparison's second array. Its first is set here. */
void cuw_check_golden(cuw_call *call, const char *name, cuw_comparison *comparison);

/* Called at exit with the program's status. If that is 0, each series that the run has written
 * anew, with no step missing, takes the place of the old one. */
void cuw_golden_conclude(int exit_status);

#endif
