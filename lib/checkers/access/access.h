/* Counts which kernels `--exact` has checked. */
#ifndef CUW_CHECKERS_ACCESS_ACCESS_H
#define CUW_CHECKERS_ACCESS_ACCESS_H

#include "core/call.h"
#include "registry/kernels.h"

/* Counts the kernel as checked or not, the first time that it is launched. */
void cuw_access_count(cuw_call *call, const cuw_kernel *kernel);
/* At exit, explains how to get the unchecked kernels checked. If no kernel at all was checked, that
 * is a finding. */
void cuw_access_conclude(void);

#endif
