/* Asks the operating system which memory host code may access. */
#ifndef CUW_BASE_REACH_H
#define CUW_BASE_REACH_H

#include "base/base.h"

/* Returns how many bytes at the start of the range are readable, or with `write`, writable. It
 * usually costs a system call. */
size_t cuw_reach(uintptr_t start, size_t bytes, bool write);

#endif
