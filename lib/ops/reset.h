/* Handles the end of a context, by a device reset or by its destruction. */
#ifndef CUW_OPS_RESET_H
#define CUW_OPS_RESET_H

#include "core/call.h"

/* How many milliseconds to wait for kernels that are still running when their context ends. */
enum { CUW_PATIENCE_WITH_KERNELS = 3000 };

/* Makes a call that may end contexts. If `real` is null, the backend resets the device. */
CUW_SHARED void cuw_check_reset(cuw_call *call, const cuw_real_call *real);

/* Runs the last checks while the blocks still exist in CUDA. `call` may be null. */
void cuw_check_before_end(cuw_call *call);

#endif
