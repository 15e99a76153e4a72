/* Decides which unordered accesses of a launch are races, and turns them into findings. */
#ifndef CUW_CHECKERS_RACE_KERNEL_CONFLICTS_H
#define CUW_CHECKERS_RACE_KERNEL_CONFLICTS_H

#include "checkers/race/cells/cells.h"
#include "checkers/race/kernel/sites.h"

typedef struct {
    const cuw_kernel *kernel;
    const cuw_stack *launched_at;
    unsigned grid[3], block[3], block_shift;
    cuw_sites sites;
    pthread_mutex_t lock; /* Protects the members below. */
    struct cuw_noted_race *races;
    bool has_lost_races;
} cuw_traced_launch;

/* A conflict between one lane of an access and an earlier access. They share `bytes` bytes,
 * starting at offset `within` of the lane's access. */
typedef struct {
    uint32_t lane;
    cuw_stamp earlier;
    unsigned within, bytes;
} cuw_clash;

/* Records a race, unless the two accesses form a synchronisation idiom or store the same value. */
void cuw_conflicts_judge(cuw_traced_launch *launch, const cuw_touch *touch, cuw_clash clash);
/* Records a race unconditionally. */
void cuw_conflicts_note(cuw_traced_launch *launch, const cuw_touch *touch, cuw_clash clash,
                        cuw_cause cause);

/* Queues a late finding for each racing pair of source lines that has none yet. The caller holds
 * CUW_LOCK_ACCESS. */
void cuw_conflicts_report(cuw_traced_launch *launch);

void cuw_conflicts_free(cuw_traced_launch *launch);

#endif
