/* Finds the functions that can call themselves, directly or through others. */
#ifndef CUW_PTX_INSTRUMENT_RECURSION_H
#define CUW_PTX_INSTRUMENT_RECURSION_H

#include "ptx/module.h"

typedef enum { CUW_NO_RECURSION, CUW_CALLS_RECURSION, CUW_RECURS } cuw_recursion;

/* Returns the answer for each function, by the number of its symbol. */
const cuw_recursion *cuw_recursion_find(cuw_arena *arena, const cuw_ptx_module *module);

#endif
