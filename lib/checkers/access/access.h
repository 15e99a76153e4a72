/* What `--exact` has covered. */
#ifndef CUW_CHECKERS_ACCESS_ACCESS_H
#define CUW_CHECKERS_ACCESS_ACCESS_H

#include "core/call.h"
#include "registry/kernels.h"

/* Counts the kernel as checked or not, the first time that it is launched. */
void cuw_access_count(cuw_call *call, const cuw_kernel *kernel);
/* At exit, tells how to get the unchecked ones checked. It is an error if there are no others. */
void cuw_access_conclude(void);

#endif
