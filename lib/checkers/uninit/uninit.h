/* Looks at what downloads have brought back, as soon as the host knows that they have ended. */
#ifndef CUW_CHECKERS_UNINIT_UNINIT_H
#define CUW_CHECKERS_UNINIT_UNINIT_H

#include "registry/blocks.h"
#include "sync/clocks.h"

typedef struct {
    cuw_region to, from;
    cuw_block source, target; /* the second is pinned, unless the download has already ended */
    const cuw_stack *stack;
    cuw_epoch epoch;
} cuw_download;

void cuw_downloads_add(const cuw_download *download, bool ended);
void cuw_downloads_settle(void);

#endif
