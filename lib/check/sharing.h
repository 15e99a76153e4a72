/* Blocks that are shared with other processes, or that the program asks CUDA about. */
#ifndef CUW_CHECK_SHARING_H
#define CUW_CHECK_SHARING_H

#include "check/call.h"

/* Before an IPC handle is made. Returns whether the call may go ahead. */
CUW_SHARED bool cuw_check_export(cuw_call *call, uintptr_t address);
/* After a handle has been opened, and after it has been closed. */
CUW_SHARED void cuw_check_import(cuw_call *call, uintptr_t base);
CUW_SHARED void cuw_check_import_closed(cuw_call *call, uintptr_t base);

/* The program has asked for the device's view of pinned memory. */
CUW_SHARED void cuw_check_mapped(uintptr_t address);

/* What CUDA would say of an address if we neither padded blocks nor held freed ones. */
typedef struct {
    bool hidden;    /* CUDA would not know it */
    uintptr_t base; /* of its block; 0 to let CUDA's answer stand */
    size_t bytes;
} cuw_appearance;
CUW_SHARED cuw_appearance cuw_check_appearance(uintptr_t address);

#endif
