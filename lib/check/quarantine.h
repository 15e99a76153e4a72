/* Holds freed blocks back for a while, so that a stale pointer cannot meet a new block. */
#ifndef CUW_CHECK_QUARANTINE_H
#define CUW_CHECK_QUARANTINE_H

#include "registry/blocks.h"

enum { CUW_QUARANTINE_BLOCKS = 8192 };

/* Takes over a block whose record is held, after waiting as its free would have. If this returns
 * false, the caller frees it. */
bool cuw_quarantine_hold(const cuw_block *block);

/* Takes over a new, unrecorded allocation that lies on addresses which a device reset took away,
 * if it does and there is room. Otherwise a pointer kept across the reset would look valid. */
bool cuw_quarantine_shield(const cuw_block *block);
bool cuw_quarantine_holds(uint64_t id);

/* The device's memory as the program should see it, with what is held counted as free. */
CUW_SHARED void cuw_quarantine_adjust_free(size_t *free_bytes);

/* Frees all that is held. Returns whether there was anything. */
CUW_SHARED bool cuw_quarantine_drain(void);

/* Drops what a context's end has taken. */
void cuw_quarantine_forget(uint32_t context);

#endif
