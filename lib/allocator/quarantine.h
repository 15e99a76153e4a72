/* Holds freed blocks back for a while, so that a stale pointer cannot meet a new block and a late
 * write lands in poison. */
#ifndef CUW_ALLOCATOR_QUARANTINE_H
#define CUW_ALLOCATOR_QUARANTINE_H

#include "core/call.h"

enum { CUW_QUARANTINE_BLOCKS = 8192 };

/* Whether a block is small enough to be held. */
bool cuw_quarantine_fits(const cuw_block *block);

/* Takes over a block whose record is quarantined, and frees older ones to make room. If this
 * returns false, the caller frees it. */
bool cuw_quarantine_hold(cuw_call *call, const cuw_block *block);

/* If a block of this planned extent is about to leave, verifies it and gives its start to the new
 * one. That spares CUDA unmapping it and mapping another. */
bool cuw_quarantine_recycle(cuw_block *block);

/* How much of the device's memory freeing the plain blocks would give back. What a pool would give
 * back cannot be worked out, so drain those first. */
size_t cuw_quarantine_bytes(int device);

/* Frees all that is held. Returns whether there was anything. */
bool cuw_quarantine_drain(void);
/* Frees the stream-ordered blocks that no work is left on, without waiting for the device. */
CUW_SHARED void cuw_quarantine_drain_pools(void);
/* Drops what a context's end has taken. */
void cuw_quarantine_forget(uint32_t context);

#endif
