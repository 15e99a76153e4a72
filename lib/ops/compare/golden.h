/* Results that one run records and later runs compare with: a series of files for each name and
 * rank, with a file for each step. */
#ifndef CUW_OPS_COMPARE_GOLDEN_H
#define CUW_OPS_COMPARE_GOLDEN_H

#include "ops/compare/compare.h"

enum { CUW_MAX_SERIES_NAME = 200 };

/* The values are the comparison's second array. Its first is set here. */
void cuw_check_golden(cuw_call *call, const char *name, cuw_comparison *comparison);

#endif
