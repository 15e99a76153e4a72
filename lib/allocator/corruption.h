/* Reports what a red zone check has found. Callers hold no lock. */
#ifndef CUW_ALLOCATOR_CORRUPTION_H
#define CUW_ALLOCATOR_CORRUPTION_H

#include "core/call.h"
#include "device/jobs.h"

typedef struct {
    cuw_call *call;         /* The call that found the corruption, or null. */
    const cuw_block *block; /* The block that was checked, or null to look it up by address. */
    uint64_t launch;        /* Under --pinpoint, the launch that the check followed; else 0. */
} cuw_discovery;

void cuw_corruption_report(const cuw_discovery *discovery, const cuw_corruption *found,
                           size_t count);
/* Returns how many corrupted ranges this thread has found. */
uint64_t cuw_corruption_count(void);

#endif
