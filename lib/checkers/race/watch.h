/* Protects pinned pages while a transfer is unfinished, so that host code that touches them too
 * soon is caught at its source line. The protection does not affect the GPU's copy engine. Watches
 * may overlap. */
#ifndef CUW_CHECKERS_RACE_WATCH_H
#define CUW_CHECKERS_RACE_WATCH_H

#include "core/kernels/footprint.h"
#include "device/device.h"

typedef struct {
    uintptr_t from, to; /* The protected range, in whole pages. */
    int pauses;
    bool has_lost_pages;
    cuw_block block;
    cuw_access transfer;
    /* The bytes that a kernel touched. Empty for a transfer, which uses all. */
    cuw_extents touched;
} cuw_watch;

/* Protects the pages whose live bytes all lie in the transfer's region. */
void cuw_watch_begin(const cuw_block *block, const cuw_access *transfer);
/* Like cuw_watch_begin, for the pinned and managed memory that a finished launch on the CPU has
 * touched. */
void cuw_watch_footprint(cuw_footprint *footprint, const cuw_access *launch);
/* Ends the watches of the transfers that the host may have waited for. */
void cuw_watch_settle(void);
/* Ends the watches on a range, for example because CUDA is about to free it. */
void cuw_watch_end(uintptr_t start, size_t bytes);
/* Lifts the protection from the pages that a transfer needs, since the driver may copy with the
 * CPU. If `pause` is false, restores the protection. */
void cuw_watch_pause(const cuw_transfer *transfer, bool pause);

/* The functions below are safe in a signal handler. */
CUW_SHARED bool cuw_watch_any(void);
/* Tells whether this access would violate a watch. Takes no lock. */
bool cuw_watch_covers(uintptr_t start, size_t bytes, bool write);
typedef enum { CUW_NOT_WATCHED, CUW_BESIDE_WATCH, CUW_BREAKS_WATCH } cuw_watch_outcome;
/* Ends the watches that this access violates, and copies one of them to *broken. A watch that only
 * shares pages with the access gives up those pages. */
cuw_watch_outcome cuw_watch_break(uintptr_t start, size_t bytes, bool write, cuw_watch *broken);
/* Tells whether any protection has changed since this thread last asked. If so, a fault that no
 * current watch explains may have come from a watch that has just ended or paused. */
bool cuw_watch_has_changed(void);

#endif
