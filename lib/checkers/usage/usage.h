/* Reports how much device memory is in use, and which call sites hold it. */
#ifndef CUW_CHECKERS_USAGE_USAGE_H
#define CUW_CHECKERS_USAGE_USAGE_H

#include "base/base.h"

/* Lists the largest holders after a failed allocation. */
void cuw_usage_exhausted(size_t bytes);
void cuw_usage_list_live(void);
/* At exit, reports the holders at the peak, and those whose memory kept growing. */
void cuw_usage_conclude(void);

#endif
