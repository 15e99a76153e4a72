/* The sample of a launch's accesses that an instrumented kernel leaves on the device. */
#ifndef CUW_CHECKERS_ACCESS_SAMPLES_H
#define CUW_CHECKERS_ACCESS_SAMPLES_H

#include "checkers/access/device_state.h"
#include "core/footprint.h"

/* Decides whether the launch is sampled. If so, it clears a buffer in the stream and sets its
 * address. Needs CUW_LOCK_ACCESS. */
cuw_footprint *cuw_samples_prepare(cuw_device_state *state, const cuw_kernel *kernel,
                                   const cuw_stack *stack, cuw_stream stream, uint64_t *address);

/* After its real call. */
void cuw_samples_enqueued(cuw_footprint *footprint, cuw_epoch epoch);

#endif
