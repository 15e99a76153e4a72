/* CUDA's memory in the hands of free() and delete. */
#ifndef CUW_OPS_HOST_FREE_H
#define CUW_OPS_HOST_FREE_H

#include "base/base.h"

/* For a pointer that is not known to be a heap block. Returns whether it is CUDA's instead, and
 * must be kept from the heap. */
CUW_SHARED bool cuw_check_stray_free(const char *function, void *ptr);

/* For a heap block that was registered at some time, and is about to be freed. */
CUW_SHARED void cuw_check_registered_free(const char *function, void *ptr, size_t bytes);

#endif
