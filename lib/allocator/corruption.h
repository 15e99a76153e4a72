/* Reports what a red zone check has found. Callers hold no lock. */
#ifndef CUW_ALLOCATOR_CORRUPTION_H
#define CUW_ALLOCATOR_CORRUPTION_H

#include "core/call.h"
#include "device/jobs.h"

typedef struct {
    cuw_call *call;         /* that found it, or null */
    const cuw_block *block; /* that was checked, or null to look it up */
    uint64_t launch;        /* after which it was checked, under pinpoint, or 0 */
} cuw_discovery;

void cuw_corruption_report(const cuw_discovery *discovery, const cuw_corruption *found,
                           size_t count);
/* How often this thread has found any. */
uint64_t cuw_corruption_count(void);

#endif
