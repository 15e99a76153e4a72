/* What follows from a failure of device code. Every later call fails until the device is reset, so
 * the pointers of later allocations stay null, or keep whatever they held before. */
#ifndef CUW_CHECKERS_FAULT_FAULT_H
#define CUW_CHECKERS_FAULT_FAULT_H

#include "core/call.h"

/* As cuw_call_report, for a finding about a call's pointer. If a failure explains that pointer, the
 * call fails with no finding of its own. */
void cuw_fault_report_unless_explained(cuw_call *call, cuw_report *report);

/* The simulated context in which a kernel has failed, or 0. */
uint32_t cuw_fault_context(void);

#endif
