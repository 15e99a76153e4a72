/* Handles the consequences of a failure of device code. Every later call fails until the device is
 * reset, so the pointers of later allocations stay null, or keep whatever they held before. */
#ifndef CUW_CHECKERS_FAULT_FAULT_H
#define CUW_CHECKERS_FAULT_FAULT_H

#include "core/call.h"

/* Like cuw_call_report, for a finding about a call's pointer. If an earlier device failure explains
 * the bad pointer, the call fails without a finding of its own. */
void cuw_fault_report_unless_explained(cuw_call *call, cuw_report *report);

/* Returns the context in which a kernel has failed, if the access checker reported that failure.
 * Otherwise returns 0. */
uint32_t cuw_fault_context(void);

#endif
