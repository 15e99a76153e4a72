/* What the operations ask of the race checker. */
#ifndef CUW_CHECKERS_RACE_RACE_H
#define CUW_CHECKERS_RACE_RACE_H

#include "base/base.h"

/* Whether it looks for missing waits. */
bool cuw_race_is_enabled(void);
/* Whether it has any use for the accesses that kernels make. */
bool cuw_race_wants_accesses(void);

#endif
