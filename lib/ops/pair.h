/* Checks pairs for stale copies. A pair is an array that the program keeps both on the host and on
 * the device. */
#ifndef CUW_OPS_PAIR_H
#define CUW_OPS_PAIR_H

#include "checkers/stale/pairs.h"
#include "core/call.h"

void cuw_check_pair(cuw_call *call, const cuw_operand *host, const cuw_operand *device);

/* Lifts the page protection for a host access to memory that may be the host side of a pair.
 * Reports a stale read, unless the access has no stack. Returns whether a protection has changed,
 * as cuw_pairs_touch does. This is safe in a signal handler. */
bool cuw_check_pair_access(const cuw_access *access);
/* Like cuw_check_pair_access, for memory that is passed to a library. With `outlives_call`, the
 * library may keep using the memory after the call has returned. */
void cuw_check_pair_lent(const char *name, uintptr_t start, size_t bytes, bool only_reads,
                         bool outlives_call);

#endif
