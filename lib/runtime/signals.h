/* Handles SIGSEGV. It reports host code that touches device memory or a page that a checker has
 * protected. Any fault that our own protection did not cause is passed on to the program's
 * action. */
#ifndef CUW_RUNTIME_SIGNALS_H
#define CUW_RUNTIME_SIGNALS_H

#include "base/base.h"
#include <signal.h>

void cuw_signals_install(void);

/* Emulates sigaction for SIGSEGV, while our handler stays installed in front of the program's.
 * Returns false if our handler is not installed. */
CUW_SHARED bool cuw_signals_exchange(const struct sigaction *action, struct sigaction *old);

/* Checks the access that a system call is about to make, and lifts our protections for it. On a
 * protected page the system call would fail with EFAULT and raise no signal. This is safe in a
 * signal handler. */
CUW_SHARED void cuw_signals_before_system_call(uintptr_t start, size_t bytes, bool write);
/* Like cuw_signals_before_system_call, for an access that may not happen and so is not reported.
 * Returns whether any part of the range may have been protected. */
CUW_SHARED bool cuw_signals_lift_protections(uintptr_t start, size_t bytes, bool write);

/* Returns whether the address lies in the code of libcuwarden. */
CUW_SHARED bool cuw_signals_is_library_code(const void *address);

#endif
