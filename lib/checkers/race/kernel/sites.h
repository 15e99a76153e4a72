/* Numbers the loads and stores of one launch, so that a stamp can name one in a few bits. An
 * instruction that is reached through different calls has a number for each. */
#ifndef CUW_CHECKERS_RACE_KERNEL_SITES_H
#define CUW_CHECKERS_RACE_KERNEL_SITES_H

#include "base/heap.h"
#include "checkers/race/kernel/idioms.h"
#include "checkers/race/kernel/order.h"
#include <pthread.h>

typedef struct {
    struct cuw_site_key {
        const cuw_check_site *site;
        uint64_t path; /* Identifies the chain of calls. */
    } key;
    UT_hash_handle hh;
    unsigned number;
    cuw_role roles[2]; /* The site's role in global memory, and in shared memory. */
    cuw_ptx_space space;
    uint64_t base; /* The start and the size of the variable that the site accesses, if any. */
    size_t bytes;
    size_t depth;
    cuw_code_place stack[];
} cuw_traced_site;

enum { CUW_SITES_PER_PAGE = 128, CUW_SITE_PAGES = CUW_STAMP_SITES / CUW_SITES_PER_PAGE };

typedef struct {
    pthread_mutex_t lock; /* Needed for `by_key` and for adding a site, but not for `by_number`. */
    cuw_traced_site *by_key, **by_number[CUW_SITE_PAGES];
} cuw_sites;

/* Returns the access's site, and adds it if it is new. Returns null if there is no room. */
const cuw_traced_site *cuw_sites_find(cuw_sites *sites, const cuw_warp_access *access);

static inline const cuw_traced_site *cuw_sites_numbered(const cuw_sites *sites, unsigned number) {
    return sites->by_number[number / CUW_SITES_PER_PAGE][number % CUW_SITES_PER_PAGE];
}

/* Sets the frames, the verb and the object in `facts`. The caller holds CUW_LOCK_ACCESS. */
void cuw_sites_describe(const cuw_traced_site *site, const cuw_kernel *kernel,
                        cuw_access_facts *facts);

void cuw_sites_free(cuw_sites *sites);

#endif
