/* Accounts for live device memory by device and by call site, both currently and at the peak. Each
 * update takes constant time. */
#ifndef CUW_REGISTRY_USAGE_H
#define CUW_REGISTRY_USAGE_H

#include "base/block.h"

typedef struct cuw_site_usage cuw_site_usage;

/* blocks.c calls these three functions with CUW_LOCK_REGISTRY held. cuw_usage_add returns the
 * block's call site, or null if memory has run out. Pass that result to cuw_usage_subtract when the
 * block is freed. */
cuw_site_usage *cuw_usage_add(const cuw_block *block);
void cuw_usage_subtract(cuw_site_usage *site, const cuw_block *block);
/* Notes that a live block of the site has been given a label. */
void cuw_usage_relabel(cuw_site_usage *site, const char *label);

/* Counts one step of the program's work: a copy, a fill or a launch. Steps are the clock by which
 * growth is measured. */
void cuw_usage_step(void);

/* Tracks the growth of some quantity: how many new maxima it has reached, counting at most one for
 * each step, and the steps of the first and the last. Initialise it to zero. */
typedef struct {
    uint64_t count, first, last;
} cuw_rises;

void cuw_usage_note_rise(cuw_rises *rises);
/* Tells whether the quantity rose repeatedly over at least half of the run's steps, and still rose
 * in the last quarter. This excludes growth during start-up. */
bool cuw_usage_kept_rising(const cuw_rises *rises);

uint64_t cuw_usage_of_device(int device);

typedef enum {
    CUW_HOLDING_NOW,
    CUW_HOLDING_AT_PEAK,
    /* The sites whose memory grew throughout the run, each at its maximum. */
    CUW_HOLDING_GROWING
} cuw_holding;

/* Fills `holders` with up to `most` call sites, largest first, and returns their number. */
size_t cuw_usage_holders(cuw_holding when, cuw_holder *holders, size_t most);

#endif
