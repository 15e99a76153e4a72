/* Tells which frames are not the user's code. Header libraries such as Thrust are compiled into the
 * program, so a frame's module alone does not tell. */
#ifndef CUW_STACK_FOREIGN_H
#define CUW_STACK_FOREIGN_H

#include "stack/symbols.h"

/* Whether the frame only passes the program's call on to CUDA or to us. Stacks begin after such
 * frames, and the call paths in users' suppression files depend on that. */
bool cuw_frame_is_plumbing(const cuw_frame *frame);

/* Whether the frame is plumbing, or else belongs to the system, the compiler, the CUDA toolkit,
 * Kokkos or a framework. A finding is not placed on such a frame. */
CUW_SHARED bool cuw_frame_is_foreign(const cuw_frame *frame);

#endif
