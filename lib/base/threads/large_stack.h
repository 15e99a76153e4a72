/* Reports, and our own calls of CUDA, need far more stack than a thread or a signal handler of the
 * program may have. */
#ifndef CUW_BASE_THREADS_LARGE_STACK_H
#define CUW_BASE_THREADS_LARGE_STACK_H

#include "base/base.h"

#define CUW_LARGE_STACK_BYTES (4 * CUW_MIB)

/* Calls the function on a stack of its own, through which an unwinder still finds the caller's. If
 * there is no memory for one, it is called where it is. Safe in a signal handler. */
CUW_SHARED void cuw_on_large_stack(void (*function)(void *), void *argument);

/* Whether the caller is near the end of its thread's stack. */
CUW_SHARED bool cuw_stack_is_short(void);
/* Whether the range lies in the frames of the caller's thread. False until that has asked the
 * above. */
bool cuw_stack_holds(uintptr_t start, size_t bytes);

#endif
