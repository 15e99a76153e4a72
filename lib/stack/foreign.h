/* Identifies the frames that are not the user's code. Header libraries such as Thrust are compiled
 * into the program, so a frame's module is not enough to decide. */
#ifndef CUW_STACK_FOREIGN_H
#define CUW_STACK_FOREIGN_H

#include "stack/symbols.h"

/* Tells whether the frame only forwards the program's call to CUDA or to cuwarden. Reported stacks
 * begin after such frames, and the call paths in users' suppression files depend on that. */
bool cuw_frame_is_wrapper(const cuw_frame *frame);

/* Tells whether the frame only forwards a call, or belongs to the system, the compiler, the CUDA
 * toolkit, Kokkos or a framework. A finding is not attributed to such a frame. */
CUW_SHARED bool cuw_frame_is_foreign(const cuw_frame *frame);

#endif
