/* Arrays that a program keeps on both the host and the device. */
#ifndef CUW_OPS_PAIR_H
#define CUW_OPS_PAIR_H

#include "checkers/stale/pairs.h"
#include "core/call.h"

void cuw_check_pair(cuw_call *call, const cuw_operand *host, const cuw_operand *device);

/* Lets host code use memory that may be a host side, and reports a stale read unless the access has
 * no stack. Safe in a signal handler. Returns as cuw_pairs_touch does. */
bool cuw_check_pair_access(const cuw_access *access);
/* The same for a library, which may go on using it if it `outlives_call`. */
void cuw_check_pair_lent(const char *name, uintptr_t start, size_t bytes, bool only_reads,
                         bool outlives_call);

#endif
