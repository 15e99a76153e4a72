/* Reports the barriers and warp operations that a launch on the CPU uses in an undefined way. */
#ifndef CUW_CHECKERS_ACCESS_DIVERGENCE_H
#define CUW_CHECKERS_ACCESS_DIVERGENCE_H

#include "checkers/access/launches.h"
#include "ptx/execute/execute.h"

/* The source lines that one launch has reported. The struct must start as zero. */
typedef struct {
    size_t count;
    cuw_code_place places[16];
} cuw_divergences;

/* Queues a late finding at once, so that it comes before the races that the divergence may cause.
 * The last three arguments are those of cuw_observer's `diverged`. */
void cuw_divergence_report(cuw_divergences *reported, const cuw_checked_launch *launch,
                           const cuw_thread_place *place, const cuw_thread_place *other,
                           const char *words);

#endif
