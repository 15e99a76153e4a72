/* Names a kernel that was still running when its process ended. That is no finding, but the rest of
 * the kernel went unchecked, and it is often why the process was stopped. */
#ifndef CUW_REPORT_RUNNING_H
#define CUW_REPORT_RUNNING_H

#include "report/finding.h"

/* `thread` is one of the kernel's threads with its frames, or null. A GPU tells only that
 * some work is left, so there the kernel is one that no wait has seen end. */
void cuw_running_name(const char *symbol, const cuw_stack *launched_at,
                      const cuw_access_facts *thread);

#endif
