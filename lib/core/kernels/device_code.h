/* Places and variables of device code, as findings name them. */
#ifndef CUW_CORE_KERNELS_DEVICE_CODE_H
#define CUW_CORE_KERNELS_DEVICE_CODE_H

#include "ptx/execute/execute.h"
#include "registry/kernels.h"
#include "report/finding.h"

/* The stack of a place and its callers, which is the same object for the same frames; or null.
 * Needs CUW_LOCK_ACCESS. */
const cuw_stack *cuw_device_frames(const cuw_code_place *places, size_t depth,
                                   const cuw_kernel *kernel);
/* Does the same for a thread of the executor. */
const cuw_stack *cuw_device_frames_of(const cuw_thread_place *place, const cuw_kernel *kernel);

/* Sets the object and the symbol. Without a variable, the object is all of the space. */
void cuw_device_object(const cuw_ptx_symbol *variable, cuw_ptx_space space,
                       cuw_access_facts *facts);

/* Whether the innermost frame is in CUB or cooperative groups; and whether it is NVIDIA's in a
 * kernel of CUB's or Thrust's. These race on purpose, and compute with the unused part of a tile.
 */
bool cuw_device_is_collective(const cuw_stack *frames);
bool cuw_device_is_algorithm(const cuw_stack *frames, const cuw_kernel *kernel);
/* Whether it is one through which the warps of a large tile exchange values. */
bool cuw_device_is_group_scratch(const cuw_stack *frames);

/* The verb of each cuw_ptx_effect. */
extern const char *const cuw_device_verbs[3];

#endif
