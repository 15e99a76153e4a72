/* CUDA's memory in the hands of free() and delete. */
#ifndef CUW_OPS_MEMORY_HOST_FREE_H
#define CUW_OPS_MEMORY_HOST_FREE_H

#include "core/call.h"

/* Whether a pointer that is not known to be a heap block is CUDA's instead, and so must be kept
 * from the heap. It needs no call, and sets `block` for the second. */
CUW_SHARED bool cuw_is_stray_free(void *ptr, cuw_block *block);
CUW_SHARED void cuw_report_stray_free(cuw_call *call, void *ptr, const cuw_block *block);

/* For a heap block that was registered or paired at some time, and is about to be freed. */
CUW_SHARED void cuw_check_registered_free(cuw_call *call, void *ptr, size_t bytes);

#endif
