/* Judges the accesses of kernels that run on the CPU, by the rules that checks.ptx has for a GPU.
 */
#ifndef CUW_CHECKERS_ACCESS_OBSERVER_H
#define CUW_CHECKERS_ACCESS_OBSERVER_H

#include "core/call.h"
#include "ptx/execute/execute.h"
#include "registry/kernels.h"

/* For one launch, with the blocks as they are now. Null if memory has run out. */
cuw_observer *cuw_observer_create(cuw_call *call, const cuw_kernel *kernel,
                                  const cuw_stack *node_made_at);

#endif
