/* The global memory that a launch may write. Reads of any other memory cannot race within the
 * launch. */
#ifndef CUW_CHECKERS_RACE_KERNEL_TARGETS_H
#define CUW_CHECKERS_RACE_KERNEL_TARGETS_H

#include "core/kernels/footprint.h"
#include "ptx/execute/watchers.h"

typedef struct {
    bool are_known, has_variables;
    size_t count;
    cuw_row blocks[CUW_MOST_TARGETS];
} cuw_launch_targets;

/* Finds the allocations that the access's kernel stores in. */
void cuw_targets_find(cuw_launch_targets *targets, const cuw_warp_access *access);
/* Tells whether the launch may write any of the window that the read lies in. */
bool cuw_targets_include(const cuw_launch_targets *targets, const cuw_warp_access *read,
                         const cuw_window *window);
/* Tells whether the stores that the launch has really made lie in its targets. If they do not, the
 * reads that were skipped may have raced with them. */
bool cuw_targets_cover(const cuw_launch_targets *targets, const cuw_extents *stores);

#endif
