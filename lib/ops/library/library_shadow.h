/* Keeps the shadow of device memory right when a host library computes a call's result.
 *
 * A host library knows nothing of the shadow, and we do not know which inputs each of its outputs
 * depends on. But unwritten memory holds a NaN, which arithmetic passes on. So after the call an
 * output is undefined if it is a NaN and some input was undefined. The marks of NaNs and infinities
 * that kernels have made are passed on in the same way. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_SHADOW_H
#define CUW_OPS_LIBRARY_LIBRARY_SHADOW_H

#include "ops/library/library_results.h"

/* The origins that a call's outputs inherit from its inputs, or zeroes. */
typedef struct {
    uint32_t undefined, not_finite;
} cuw_library_origins;

/* Call the first before the computation and the second after it. `hosts` is as in
 * cuw_library_computation. */
cuw_library_origins cuw_library_read_input_origins(const cuw_library_job *job,
                                                   const uintptr_t *hosts);
void cuw_library_mark_outputs(const cuw_library_job *job, const uintptr_t *hosts,
                              cuw_library_origins inherited);

#endif
