/* Whether the options ask for the race checker. Operations do less work if they do not. */
#ifndef CUW_CORE_RACE_OPTIONS_H
#define CUW_CORE_RACE_OPTIONS_H

#include "base/base.h"

/* Whether the race checker looks for missing waits. */
bool cuw_race_is_enabled(void);
/* Whether the race checker needs the accesses that kernels make. */
bool cuw_race_wants_accesses(void);

#endif
