/* Decides which unordered accesses of a launch are races, and makes findings of them. */
#ifndef CUW_CHECKERS_RACE_KERNEL_CONFLICTS_H
#define CUW_CHECKERS_RACE_KERNEL_CONFLICTS_H

#include "checkers/race/cells/cells.h"
#include "checkers/race/kernel/sites.h"

typedef struct {
    const cuw_kernel *kernel;
    const cuw_stack *launched_at;
    unsigned grid[3], block[3], block_shift;
    cuw_sites sites;
    pthread_mutex_t lock; /* It protects the members below. */
    struct cuw_noted_race *races;
    bool has_lost_races;
} cuw_traced_launch;

/* One lane of an access, an earlier access, and the bytes of the former that they share. */
typedef struct {
    uint32_t lane;
    cuw_stamp earlier;
    unsigned within, bytes;
} cuw_clash;

/* Notes a race, unless the two accesses are a way of synchronising or store the same value. */
void cuw_conflicts_judge(cuw_traced_launch *launch, const cuw_touch *touch, cuw_clash clash);
void cuw_conflicts_note(cuw_traced_launch *launch, const cuw_touch *touch, cuw_clash clash,
                        cuw_cause cause);

/* Makes a late finding for each pair of lines that has none yet. Needs CUW_LOCK_ACCESS. */
void cuw_conflicts_report(cuw_traced_launch *launch);

void cuw_conflicts_free(cuw_traced_launch *launch);

#endif
