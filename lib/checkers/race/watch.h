/* Protects pinned pages while a transfer has yet to end, so that host code which touches them too
 * soon is caught at its line. The copy engine is not hindered by that. */
#ifndef CUW_CHECKERS_RACE_WATCH_H
#define CUW_CHECKERS_RACE_WATCH_H

#include "checkers/race/race.h"

typedef struct {
    uintptr_t from, to; /* whole pages */
    cuw_block block;
    cuw_access transfer;
} cuw_watch;

/* Protects the pages whose live bytes all lie in the transfer's region. */
void cuw_watch_begin(const cuw_block *block, const cuw_access *transfer);

/* Ends the watches of transfers that the host may know to have ended. Needs CUW_LOCK_ORDER. */
void cuw_watch_settle(void);
/* Ends those on a range, which CUDA is about to use or to free. */
void cuw_watch_lift(uintptr_t start, size_t bytes);

/* The same, but keeps a download's watch in `paused`, if that is set, to be resumed. */
void cuw_watch_pause(const cuw_region *region, cuw_watch *paused);
bool cuw_watch_resume(const cuw_watch *watch);
/* Finds a watch that this access would break. `found` may be null. */
bool cuw_watch_find(uintptr_t start, size_t bytes, bool write, cuw_watch *found);

typedef enum { CUW_NOT_WATCHED, CUW_WATCH_HAS_ENDED, CUW_WATCH_BROKEN } cuw_watch_outcome;
/* For a segmentation fault. Unless the address is not watched, the access can be tried again. */
cuw_watch_outcome cuw_watch_fault(uintptr_t address, cuw_watch *broken);

#endif
