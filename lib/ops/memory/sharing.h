/* Blocks that are shared with other processes. */
#ifndef CUW_OPS_MEMORY_SHARING_H
#define CUW_OPS_MEMORY_SHARING_H

#include "core/call.h"

/* Before an IPC handle is made. Returns whether the call may go ahead. */
CUW_SHARED bool cuw_check_export(cuw_call *call, uintptr_t address);
/* After a handle has been opened, and after it has been closed. */
CUW_SHARED void cuw_check_import(cuw_call *call, uintptr_t base);
CUW_SHARED void cuw_check_import_closed(cuw_call *call, uintptr_t base);

#endif
