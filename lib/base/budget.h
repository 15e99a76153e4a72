/* Keeps optional checks within a share of the run's time. */
#ifndef CUW_BASE_BUDGET_H
#define CUW_BASE_BUDGET_H

#include "base/options/options.h"
#include <stdatomic.h>
#include <time.h>

/* A rate limiter: the earliest time at which the next optional check may run. Starts as zero. */
typedef _Atomic uint64_t cuw_budget;

static inline uint64_t cuw_clock_reading(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t cuw_nanoseconds(void) {
    return cuw_clock_reading(CLOCK_MONOTONIC);
}

/* Returns the start time to pass to cuw_budget_spend, or 0 if the budget is used up. That is the
 * usual case, so it is tested with the cheaper, coarse clock. */
static inline uint64_t cuw_budget_open(cuw_budget *budget) {
    return cuw_options.time_budget && cuw_clock_reading(CLOCK_MONOTONIC_COARSE) >= *budget
               ? cuw_nanoseconds()
               : 0;
}

/* Charges the time since `since` to the budget. Time in which no check ran counts as credit, up to
 * a tenth of a second. */
static inline void cuw_budget_spend(cuw_budget *budget, uint64_t since) {
    const uint64_t credit = 100000000;
    uint64_t now = cuw_nanoseconds();
    *budget = cuw_max(*budget, now - cuw_min(now, credit)) +
              (now - since) * 100 / cuw_max(cuw_options.time_budget, 1);
}

#endif
