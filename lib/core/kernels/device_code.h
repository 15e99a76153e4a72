/* Describes places and variables in device code, for findings. */
#ifndef CUW_CORE_KERNELS_DEVICE_CODE_H
#define CUW_CORE_KERNELS_DEVICE_CODE_H

#include "ptx/execute/execute.h"
#include "registry/kernels.h"
#include "report/finding.h"

/* Returns the stack of a place and its callers, or null if memory has run out. Equal stacks are the
 * same object. The caller holds CUW_LOCK_ACCESS. */
const cuw_stack *cuw_device_frames(const cuw_code_place *places, size_t depth,
                                   const cuw_kernel *kernel);
/* Does the same for a thread of the executor. */
const cuw_stack *cuw_device_frames_of(const cuw_thread_place *place, const cuw_kernel *kernel);

/* Sets facts->object and facts->symbol. If `variable` is null, the object is the whole space. */
void cuw_device_object(const cuw_ptx_symbol *variable, cuw_ptx_space space,
                       cuw_access_facts *facts);

/* The first tells whether the innermost frame is in CUB or cooperative groups. The second tells
 * whether it is library code in a CUB or Thrust kernel, or in a Kokkos reduction. Such code races
 * on purpose, and computes with the unused part of a tile. */
bool cuw_device_is_collective(const cuw_stack *frames);
bool cuw_device_is_algorithm(const cuw_stack *frames, const cuw_kernel *kernel);
/* Whether the innermost frame is the cooperative groups code through which the warps of a large
 * tile exchange values. */
bool cuw_device_is_group_scratch(const cuw_stack *frames);

/* The verb of each cuw_ptx_effect. */
extern const char *const cuw_device_verbs[3];

#endif
