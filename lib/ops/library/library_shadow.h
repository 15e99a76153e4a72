/* Updates the shadow memory when a host library computes a call's result in the simulator.
 *
 * A host library does not update the shadow memory, and we do not know which inputs each output
 * depends on. But unwritten memory is filled with a NaN, which arithmetic propagates. So after the
 * call, an output counts as undefined if it is a NaN and some input was undefined. The marks on
 * NaNs and infinities that kernels have made are propagated in the same way. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_SHADOW_H
#define CUW_OPS_LIBRARY_LIBRARY_SHADOW_H

#include "ops/library/library_results.h"

/* The origins that a call's outputs inherit from its inputs. Each is 0 if there is none. */
typedef struct {
    uint32_t undefined, not_finite;
} cuw_library_origins;

/* Call cuw_library_read_input_origins before the computation, and cuw_library_mark_outputs after
 * it. `hosts` holds the host address of each operand. */
cuw_library_origins cuw_library_read_input_origins(const cuw_library_job *job,
                                                   const uintptr_t *hosts);
void cuw_library_mark_outputs(const cuw_library_job *job, const uintptr_t *hosts,
                              cuw_library_origins inherited);

#endif
