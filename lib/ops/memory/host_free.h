/* Detects CUDA memory that is passed to free() or delete. */
#ifndef CUW_OPS_MEMORY_HOST_FREE_H
#define CUW_OPS_MEMORY_HOST_FREE_H

#include "core/call.h"

/* Returns whether a pointer that is not a known heap block is CUDA memory, which must not reach the
 * real free(). Needs no cuw_call. Sets `block` for cuw_report_stray_free. */
CUW_SHARED bool cuw_is_stray_free(void *ptr, cuw_block *block);
CUW_SHARED void cuw_report_stray_free(cuw_call *call, void *ptr, const cuw_block *block);

/* Checks a heap block that is about to be freed, and that was once registered with CUDA or part of
 * a pair. */
CUW_SHARED void cuw_check_registered_free(cuw_call *call, void *ptr, size_t bytes);

#endif
