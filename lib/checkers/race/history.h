/* The unfinished accesses of each block, kept by root block and address range. */
#ifndef CUW_CHECKERS_RACE_HISTORY_H
#define CUW_CHECKERS_RACE_HISTORY_H

#include "base/access.h"
#include "stack/depot.h"

/* The limits on accesses remembered for a plain block, and for a pool's arena with its sub-blocks,
 * and the limit on blocks that have a history. */
enum { CUW_USES_PER_BLOCK = 64, CUW_USES_PER_ARENA = 1024, CUW_BLOCKS_IN_USE = 4096 };

typedef enum {
    CUW_HARMLESS,
    CUW_RACE_IF_IT_STORES,
    CUW_LIKELY_RACE,
    CUW_CERTAIN_RACE
} cuw_conflict;

/* Remembers the access, returns its most serious conflict, and sets *earlier to the other access.
 * Never returns CUW_RACE_IF_IT_STORES. The caller holds CUW_LOCK_ORDER. */
cuw_conflict cuw_history_add(const cuw_block *block, const cuw_access *access, cuw_access *earlier);
/* Returns an access to the block by an unfinished MPI request, or null. The caller holds
 * CUW_LOCK_ORDER. */
const cuw_access *cuw_history_request(const cuw_block *block);

/* Tells whether one access is an MPI request and the other may be part of carrying it out. A
 * GPU-aware MPI does that with copies and kernels of its own. */
static inline bool cuw_access_serves_request(const cuw_access *a, const cuw_access *b) {
    return cuw_access_is_request(a) != cuw_access_is_request(b) &&
           (cuw_access_is_request(a) ? b : a)->stack->origin == CUW_MODULE_FRAMEWORK;
}

#endif
