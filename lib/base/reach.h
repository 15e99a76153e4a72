/* Asks the kernel what host code may touch. */
#ifndef CUW_BASE_REACH_H
#define CUW_BASE_REACH_H

#include "base/base.h"

/* How many bytes at the start of the range may be read, or written. Costs a system call. */
size_t cuw_reach(uintptr_t start, size_t bytes, bool write);

#endif
