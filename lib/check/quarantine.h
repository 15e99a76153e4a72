/* Holds freed blocks back for a while, so that a stale pointer cannot meet a new block. */
#ifndef CUW_CHECK_QUARANTINE_H
#define CUW_CHECK_QUARANTINE_H

#include "registry/blocks.h"

enum { CUW_QUARANTINE_BLOCKS = 8192 };

/* Takes over a block whose record is held, after waiting as its free would have. If this returns
 * false, the caller frees it. */
bool cuw_quarantine_hold(const cuw_block *block);

/* Frees all that is held. Returns whether there was anything. */
bool cuw_quarantine_drain(void);

/* Drops what a context's end has taken. */
void cuw_quarantine_forget(uint32_t context);

#endif
