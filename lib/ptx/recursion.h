/* Which functions of a module may call themselves. */
#ifndef CUW_PTX_RECURSION_H
#define CUW_PTX_RECURSION_H

#include "ptx/module.h"

/* By the number of the function's symbol. */
const bool *cuw_recursion_find(cuw_arena *arena, const cuw_ptx_module *module);

#endif
