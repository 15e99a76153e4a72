/* Reports what a patrol has found. Callers hold no lock. */
#ifndef CUW_CHECKERS_REDZONE_CORRUPTION_H
#define CUW_CHECKERS_REDZONE_CORRUPTION_H

#include "core/call.h"
#include "registry/blocks.h"

typedef struct {
    cuw_call *call;         /* that found it, or null */
    const cuw_block *block; /* that was checked, or null to look it up */
    uint64_t launch;        /* after which it was checked, under pinpoint, or 0 */
} cuw_discovery;

void cuw_corruption_report(const cuw_discovery *discovery, const cuw_corruption *corruption,
                           size_t count);
/* How often this thread has found corruption. */
uint64_t cuw_corruption_found(void);

#endif
