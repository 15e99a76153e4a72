/* Keeps optional checks within a share of the run's time. */
#ifndef CUW_BASE_BUDGET_H
#define CUW_BASE_BUDGET_H

#include "base/options.h"
#include <stdatomic.h>
#include <time.h>

/* A rate limiter: the earliest time at which the next optional check may run. Starts as zero. */
typedef _Atomic uint64_t cuw_budget;

static inline uint64_t cuw_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Returns the time to pass to cuw_budget_spend, or 0 if there is none to spare. */
static inline uint64_t cuw_budget_open(cuw_budget *budget) {
    uint64_t now = cuw_nanoseconds();
    return cuw_options.time_budget && now >= *budget ? now : 0;
}

/* Time in which no check ran counts as credit, up to a tenth of a second. */
static inline void cuw_budget_spend(cuw_budget *budget, uint64_t since) {
    const uint64_t credit = 100000000;
    uint64_t now = cuw_nanoseconds();
    *budget = cuw_max(*budget, now - cuw_min(now, credit)) +
              (now - since) * 100 / cuw_max(cuw_options.time_budget, 1);
}

#endif
