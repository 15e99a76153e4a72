/* Protects pinned pages while a transfer has yet to end, so that host code which touches them too
 * soon is caught at its line. The copy engine is not hindered by that. Watches may overlap. */
#ifndef CUW_CHECKERS_RACE_WATCH_H
#define CUW_CHECKERS_RACE_WATCH_H

#include "core/kernels/footprint.h"
#include "device/device.h"

typedef struct {
    uintptr_t from, to; /* whole pages */
    int pauses;
    bool has_lost_pages;
    cuw_block block;
    cuw_access transfer;
    cuw_extents touched; /* by a kernel; none for a transfer, which has all of the pages */
} cuw_watch;

/* Protects the pages whose live bytes all lie in the transfer's region. */
void cuw_watch_begin(const cuw_block *block, const cuw_access *transfer);
/* The same for what a launch on the CPU, which has ended, has touched of pinned and managed blocks.
 */
void cuw_watch_footprint(cuw_footprint *footprint, const cuw_access *launch);
/* Ends the watches of transfers that the host may know to have ended. */
void cuw_watch_settle(void);
/* Ends those on a range, which CUDA is about to free. */
void cuw_watch_end(uintptr_t start, size_t bytes);
/* Opens the pages that a transfer needs, since the driver may copy with the CPU; or closes them. */
void cuw_watch_pause(const cuw_transfer *transfer, bool pause);

/* The rest is safe in a signal handler. */
CUW_SHARED bool cuw_watch_any(void);
/* Whether this access would break a watch. Takes no lock. */
bool cuw_watch_covers(uintptr_t start, size_t bytes, bool write);
typedef enum { CUW_NOT_WATCHED, CUW_BESIDE_WATCH, CUW_BREAKS_WATCH } cuw_watch_outcome;
/* Ends the watches that this access breaks, and sets `broken` to one. If it only shares their
 * pages, they give those up. */
cuw_watch_outcome cuw_watch_break(uintptr_t start, size_t bytes, bool write, cuw_watch *broken);
/* Whether a watch has ended or paused since this thread last asked. If so, a fault that no watch
 * explains may have been that one's. */
bool cuw_watch_has_changed(void);

#endif
