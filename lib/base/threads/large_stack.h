/* Runs a function on a large stack. Reports, and our own calls of CUDA, need far more stack than a
 * thread or a signal handler of the program may have. */
#ifndef CUW_BASE_THREADS_LARGE_STACK_H
#define CUW_BASE_THREADS_LARGE_STACK_H

#include "base/base.h"

#define CUW_LARGE_STACK_BYTES (4 * CUW_MIB)

/* Calls the function on a separate stack, from which an unwinder still finds the caller's frames.
 * If there is no memory for that, it uses the current stack. Safe in a signal handler. */
CUW_SHARED void cuw_on_large_stack(void (*function)(void *), void *argument);

/* Whether the caller is near the end of its thread's stack. */
CUW_SHARED bool cuw_stack_is_short(void);
/* Whether the range lies in the live part of the calling thread's stack. The answer is false until
 * this thread has called cuw_stack_is_short. */
bool cuw_stack_holds(uintptr_t start, size_t bytes);

#endif
