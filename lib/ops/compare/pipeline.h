/* Brings two arrays to one processor, either a device or the host, and counts their differences
 * there.
 *
 * The comparison kernel reads its own device's memory in place, and also pinned memory unless that
 * is large. Other memory is copied piece by piece into pinned staging buffers. Several threads fill
 * those buffers, because one thread cannot copy fast enough to saturate the link to the device. */
#ifndef CUW_OPS_COMPARE_PIPELINE_H
#define CUW_OPS_COMPARE_PIPELINE_H

#include "ops/compare/compare.h"

cuw_result cuw_pipeline_run(const cuw_comparison *comparison, cuw_statistics_ *statistics);

/* Copies elements of one row of one array to the host. */
cuw_result cuw_pipeline_fetch(const cuw_comparison *comparison, int array, uint64_t index,
                              size_t count, void *into);

#endif
