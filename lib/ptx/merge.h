/* Links the PTX of separately compiled units (-rdc) into the text of one self-contained module. */
#ifndef CUW_PTX_MERGE_H
#define CUW_PTX_MERGE_H

#include "ptx/module.h"

/* The result has every kernel and variable under its own name, and the functions that they reach.
 * It fails through the arena, also if a kernel is launched from the device. `count` is at least 1.
 * Needs a large stack. */
cuw_span cuw_ptx_merge(cuw_arena *arena, const cuw_span *units, size_t count);

#endif
