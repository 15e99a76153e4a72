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

/* The program has done some work: a copy, a fill or a launch. */
void cuw_usage_step(void);

uint64_t cuw_usage_of_device(int device);

typedef enum {
    CUW_HOLDING_NOW,
    CUW_HOLDING_AT_PEAK,
    CUW_HOLDING_MORE_AND_MORE /* sites whose memory rose throughout the run, with their most */
} cuw_holding;

/* The `most` largest, largest first. Returns how many there are. */
size_t cuw_usage_holders(cuw_holding when, cuw_holder *holders, size_t most);

#endif
