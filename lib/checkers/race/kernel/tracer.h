/* Finds the races among the threads of a launch on the CPU, and records the launch's footprint. */
#ifndef CUW_CHECKERS_RACE_KERNEL_TRACER_H
#define CUW_CHECKERS_RACE_KERNEL_TRACER_H

#include "core/kernels/footprint.h"
#include "ptx/execute/watchers.h"

/* Creates the tracer for one launch, and sets *footprint, which the caller must release. Returns
 * null if memory has run out. Races are queued as late findings (core/late.h). */
cuw_tracer *cuw_tracer_create(const cuw_kernel *kernel, const cuw_stack *launched_at,
                              const unsigned grid[3], const unsigned block[3],
                              cuw_footprint **footprint);

#endif
