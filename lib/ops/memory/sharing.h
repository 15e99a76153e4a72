/* Checks blocks that are shared with other processes through CUDA IPC. */
#ifndef CUW_OPS_MEMORY_SHARING_H
#define CUW_OPS_MEMORY_SHARING_H

#include "core/call.h"

/* Checks a block before its IPC handle is created. Returns whether the call may go ahead. */
CUW_SHARED bool cuw_check_export(cuw_call *call, uintptr_t address);
/* Call these after an IPC handle has been opened, and after it has been closed. */
CUW_SHARED void cuw_check_import(cuw_call *call, uintptr_t base);
CUW_SHARED void cuw_check_import_closed(cuw_call *call, uintptr_t base);

#endif
