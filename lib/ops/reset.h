/* The end of a context, by a device reset or by destruction. */
#ifndef CUW_OPS_RESET_H
#define CUW_OPS_RESET_H

#include "ops/copy.h"

/* Makes a call that may end contexts: `real`, or the backend's reset if that is null. */
CUW_SHARED void cuw_check_reset(cuw_call *call, const cuw_real_call *real);

/* Reports the ended context's live blocks as leaks and marks them lost. `at` is null if the end
 * was not seen. */
void cuw_reset_forget(uint32_t context, const cuw_stack *at);

#endif
