/* In a long run of frees with no launch or wait between them, small blocks are checked and
 * poisoned many at a time. */
#ifndef CUW_CHECKERS_REDZONE_BURST_H
#define CUW_CHECKERS_REDZONE_BURST_H

#include "core/call.h"
#include "registry/blocks.h"

/* Takes over a held block that no work is left on, and sees it into the quarantine. If this
 * returns false, the caller does that. */
bool cuw_burst_take(cuw_call *call, const cuw_block *block);

/* Ends the run, and deals with the blocks that are waiting. `call` may be null. */
void cuw_burst_end(cuw_call *call);

#endif
