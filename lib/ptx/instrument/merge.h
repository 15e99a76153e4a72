/* Links the PTX of separately compiled units (-rdc) into the text of one self-contained module. */
#ifndef CUW_PTX_INSTRUMENT_MERGE_H
#define CUW_PTX_INSTRUMENT_MERGE_H

#include "ptx/binary/cubin.h"
#include "ptx/module.h"

/* The result has the kernels and variables that the linker kept in `linked`, or all of them if
 * `linked` is null, and everything that they refer to. `count` must be at least 1. Errors fail
 * through the arena. Needs a large stack. */
cuw_span cuw_ptx_merge(cuw_arena *arena, const cuw_span *units, size_t count,
                       const cuw_cubin *linked);

#endif
