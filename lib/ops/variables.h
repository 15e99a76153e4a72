/* Records the simulator's device variables as blocks, which are exempt from leak checks. */
#ifndef CUW_OPS_VARIABLES_H
#define CUW_OPS_VARIABLES_H

#include "core/call.h"

/* Records a variable, unless it is already known. The record lasts as long as the context. `name`
 * is not copied, and must stay valid. */
CUW_SHARED void cuw_check_variable(cuw_call *call, uintptr_t address, size_t bytes,
                                   const char *name);
/* Releases the records of the variables whose module the call has unloaded. */
CUW_SHARED void cuw_check_variables_unloaded(cuw_call *call);

#endif
