/* The end of a context, by a device reset or by destruction. */
#ifndef CUW_OPS_RESET_H
#define CUW_OPS_RESET_H

#include "core/call.h"

/* Kernels that nothing has waited for get this many milliseconds to end before they are lost. */
enum { CUW_PATIENCE_WITH_KERNELS = 3000 };

/* Makes a call that may end contexts: `real`, or the backend's reset if that is null. */
CUW_SHARED void cuw_check_reset(cuw_call *call, const cuw_real_call *real);

/* The last checks while CUDA still has the blocks. `call` may be null. */
void cuw_check_before_end(cuw_call *call);

#endif
