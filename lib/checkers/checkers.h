/* The event handlers of the checkers. A checker never calls another checker. */
#ifndef CUW_CHECKERS_CHECKERS_H
#define CUW_CHECKERS_CHECKERS_H

#include "core/events.h"

cuw_checker cuw_redzone_checker, cuw_fault_checker, cuw_leak_checker, cuw_race_checker,
    cuw_stale_checker, cuw_uninit_checker, cuw_usage_checker, cuw_access_checker,
    cuw_finite_checker;

#endif
