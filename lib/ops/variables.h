/* Device variables on the simulator. Each is a block that is no leak. */
#ifndef CUW_OPS_VARIABLES_H
#define CUW_OPS_VARIABLES_H

#include "core/call.h"

/* Records a variable under a lasting name, unless it is known. It lasts as long as its context. */
CUW_SHARED void cuw_check_variable(cuw_call *call, uintptr_t address, size_t bytes,
                                   const char *name);
/* Ends the records of the variables whose module the call has unloaded. */
CUW_SHARED void cuw_check_variables_unloaded(cuw_call *call);

#endif
