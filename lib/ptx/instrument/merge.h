/* Links the PTX of separately compiled units (-rdc) into the text of one self-contained module. */
#ifndef CUW_PTX_INSTRUMENT_MERGE_H
#define CUW_PTX_INSTRUMENT_MERGE_H

#include "ptx/binary/cubin.h"
#include "ptx/module.h"

/* The result has the kernels and variables that the linker has kept in `linked`, or all if that is
 * null, and whatever they reach. It fails through the arena. `count` is at least 1. Needs a large
 * stack. */
cuw_span cuw_ptx_merge(cuw_arena *arena, const cuw_span *units, size_t count,
                       const cuw_cubin *linked);

#endif
