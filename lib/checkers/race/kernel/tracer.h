/* Finds the races among the threads of a launch on the CPU, and keeps its footprint. */
#ifndef CUW_CHECKERS_RACE_KERNEL_TRACER_H
#define CUW_CHECKERS_RACE_KERNEL_TRACER_H

#include "core/kernels/footprint.h"
#include "ptx/execute/watchers.h"

/* Sets the footprint, which the caller releases. Null if memory has run out. The findings are late
 * ones. */
cuw_tracer *cuw_tracer_create(const cuw_kernel *kernel, const cuw_stack *launched_at,
                              const unsigned grid[3], const unsigned block[3],
                              cuw_footprint **footprint);

#endif
