/* Decides which unordered accesses of a launch are races, and makes findings of them. */
#ifndef CUW_CHECKERS_RACE_CONFLICTS_H
#define CUW_CHECKERS_RACE_CONFLICTS_H

#include "checkers/race/cells.h"
#include <pthread.h>

enum { CUW_SITES_TO_A_PAGE = 128, CUW_SITE_PAGES = CUW_STAMP_SITES / CUW_SITES_TO_A_PAGE };

typedef struct {
    const cuw_kernel *kernel;
    const cuw_stack *launched_at;
    unsigned grid[3], block[3], block_shift;
    pthread_mutex_t lock; /* for changes to the rest */
    struct cuw_traced_site *sites, **by_number[CUW_SITE_PAGES];
    struct cuw_noted_race *races;
} cuw_traced_launch;

/* A number for the access's site with its callers; or 0 if there is no room. Sets whether it reads
 * a block that the launch cannot write. */
unsigned cuw_conflicts_number_site(cuw_traced_launch *launch, const cuw_warp_access *access,
                                   bool *only_reads);
const cuw_check_site *cuw_conflicts_site(const cuw_traced_launch *launch, unsigned number);

/* As cuw_touch's `meets`. */
void cuw_conflicts_judge(cuw_traced_launch *launch, const cuw_touch *touch, uint32_t lane,
                         cuw_stamp earlier, unsigned within, unsigned bytes);

/* These two need CUW_LOCK_ACCESS. The second makes a late finding for each pair of lines. */
void cuw_conflicts_describe_site(const cuw_traced_launch *launch, unsigned number,
                                 cuw_access_facts *facts);
void cuw_conflicts_report(cuw_traced_launch *launch);

void cuw_conflicts_free(cuw_traced_launch *launch);

#endif
