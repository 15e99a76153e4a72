/* Who holds device memory: live bytes by device and by call site, now and at the peak. Each change
 * takes constant time. */
#ifndef CUW_REGISTRY_USAGE_H
#define CUW_REGISTRY_USAGE_H

#include "base/block.h"

typedef struct cuw_site_usage cuw_site_usage;

/* For blocks.c, under its lock. The first returns the block's call site, to be given back at its
 * free; null if memory has run out. */
cuw_site_usage *cuw_usage_add(const cuw_block *block);
void cuw_usage_subtract(cuw_site_usage *site, const cuw_block *block);
/* A live block of the site has been given a name. */
void cuw_usage_relabel(cuw_site_usage *site, const char *label);

/* The program has done some work: a copy, a fill or a launch. */
void cuw_usage_step(void);

/* The new highs of some amount that had work between them, and their steps. Starts as zero. */
typedef struct {
    uint64_t count, first, last;
} cuw_rises;

void cuw_usage_note_rise(cuw_rises *rises);
/* Over at least half of the run's work, and still in its last quarter: not merely during set-up. */
bool cuw_usage_kept_rising(const cuw_rises *rises);

uint64_t cuw_usage_of_device(int device);

typedef enum {
    CUW_HOLDING_NOW,
    CUW_HOLDING_AT_PEAK,
    CUW_HOLDING_MORE_AND_MORE /* sites whose memory rose throughout the run, with their most */
} cuw_holding;

/* The `most` largest, largest first. Returns how many there are. */
size_t cuw_usage_holders(cuw_holding when, cuw_holder *holders, size_t most);

#endif
