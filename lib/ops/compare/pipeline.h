/* Brings two arrays to one processor and counts their differences there.
 *
 * A kernel reads its device's memory in place, and pinned memory unless it is large. Anything else
 * goes through pinned stages, which several threads fill, since one cannot copy at the speed of the
 * link. */
#ifndef CUW_OPS_COMPARE_PIPELINE_H
#define CUW_OPS_COMPARE_PIPELINE_H

#include "ops/compare/compare.h"

cuw_result cuw_pipeline_run(const cuw_comparison *comparison, cuw_statistics_ *statistics);

/* Copies elements of one row of one array to the host. */
cuw_result cuw_pipeline_fetch(const cuw_comparison *comparison, int array, uint64_t index,
                              size_t count, void *into);

#endif
