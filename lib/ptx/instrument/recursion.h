/* Finds the functions that can call themselves, directly or through others. */
#ifndef CUW_PTX_INSTRUMENT_RECURSION_H
#define CUW_PTX_INSTRUMENT_RECURSION_H

#include "ptx/module.h"

typedef enum { CUW_NO_RECURSION, CUW_CALLS_RECURSION, CUW_RECURS } cuw_recursion;

/* Returns an array that is indexed by symbol number. CUW_RECURS marks a function on a call cycle,
 * and CUW_CALLS_RECURSION marks one that can only reach such a cycle. */
const cuw_recursion *cuw_recursion_find(cuw_arena *arena, const cuw_ptx_module *module);

#endif
