/* Prints a notice about a kernel that was still running when its process ended. This is not a
 * finding, but the rest of the kernel went unchecked, and the kernel is often why the process was
 * stopped. */
#ifndef CUW_REPORT_RUNNING_H
#define CUW_REPORT_RUNNING_H

#include "report/finding.h"

/* `thread` is one of the kernel's threads with its frames, or null. It is null on a GPU, which
 * tells only that some work is left. The kernel is then one that no wait has confirmed as
 * finished. */
void cuw_report_running_kernel(const char *symbol, const cuw_stack *launched_at,
                               const cuw_access_facts *thread);

#endif
