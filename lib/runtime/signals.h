/* Segmentation faults: reports host code that touches device memory, and passes every signal on. */
#ifndef CUW_RUNTIME_SIGNALS_H
#define CUW_RUNTIME_SIGNALS_H

#include "base/base.h"
#include <signal.h>

void cuw_signals_install(void);

/* Does for SIGSEGV what sigaction would, behind our handler. False if that is not installed. */
CUW_SHARED bool cuw_signals_exchange(const struct sigaction *action, struct sigaction *old);

/* The kernel would answer a watched page with EFAULT, and with no signal. So this reports the
 * access that a system call is about to make, and lets it go ahead. Safe in a signal handler. */
CUW_SHARED void cuw_signals_before_system_call(uintptr_t start, size_t bytes, bool write);
/* The same for an access that may not happen, which is therefore not reported. Returns whether any
 * of the range may have been protected. */
CUW_SHARED bool cuw_signals_lift_protections(uintptr_t start, size_t bytes, bool write);

/* Whether the address lies in the code of libcuwarden. */
CUW_SHARED bool cuw_signals_is_library_code(const void *address);

#endif
