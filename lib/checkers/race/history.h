/* The unfinished accesses of each block, kept by root block and range. */
#ifndef CUW_CHECKERS_RACE_HISTORY_H
#define CUW_CHECKERS_RACE_HISTORY_H

#include "base/access.h"
#include "stack/depot.h"

/* How many are remembered: of one block with its sub-blocks, and of how many blocks. */
enum { CUW_USES_PER_BLOCK = 64, CUW_USES_PER_ARENA = 1024, CUW_BLOCKS_IN_USE = 4096 };

typedef enum {
    CUW_HARMLESS,
    CUW_RACE_IF_IT_STORES,
    CUW_LIKELY_RACE,
    CUW_CERTAIN_RACE
} cuw_conflict;

/* Remembers the access, and finds its gravest conflict with an earlier one, which is never the
 * second kind. Needs CUW_LOCK_ORDER.
 */
cuw_conflict cuw_history_add(const cuw_block *block, const cuw_access *access, cuw_access *earlier);
/* An access to the block by a request that has not ended, or null. Needs that lock too. */
const cuw_access *cuw_history_request(const cuw_block *block);

/* A GPU-aware MPI carries its requests out with copies and kernels of its own. */
static inline bool cuw_access_serves_request(const cuw_access *a, const cuw_access *b) {
    return cuw_access_is_request(a) != cuw_access_is_request(b) &&
           (cuw_access_is_request(a) ? b : a)->stack->origin == CUW_MODULE_FRAMEWORK;
}

#endif
