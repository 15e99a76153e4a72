/* How much device memory is in use: the budget, and who holds it. */
#ifndef CUW_CHECKERS_USAGE_USAGE_H
#define CUW_CHECKERS_USAGE_USAGE_H

#include "base/base.h"

/* Lists the largest holders after a failed allocation. */
void cuw_usage_exhausted(size_t bytes);
void cuw_usage_list_live(void);
/* At exit. */
void cuw_usage_conclude(void);

#endif
