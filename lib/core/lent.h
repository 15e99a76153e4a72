/* Tracks "lent" memory: host memory that a system call is using, in any thread. A system call fails
 * if it meets a protected page, so the checkers must not protect lent memory.
 *
 * A system call's hook marks its memory as lent, and then lifts the protections on it. A checker
 * announces a new protection, and then asks whether the memory is lent. At least one of the two
 * therefore sees the other. These functions take no lock, and are safe in a signal handler. */
#ifndef CUW_CORE_LENT_H
#define CUW_CORE_LENT_H

#include "base/base.h"

/* `borrower` is any address that identifies the call until cuw_lent_return. */
CUW_SHARED void cuw_lent_add(const void *borrower, uintptr_t start, size_t bytes);
CUW_SHARED void cuw_lent_return(const void *borrower);

/* Whether any byte of [from, to) is lent. */
bool cuw_lent_overlaps(uintptr_t from, uintptr_t to);

#endif
