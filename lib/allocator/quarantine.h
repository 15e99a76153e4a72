/* The quarantine delays the real free of blocks, to detect uses after free.
 *
 * CUDA soon reuses the address of a freed block, and a stale pointer then looks like a valid
 * pointer to the new block. So when the program frees a block, we keep the memory allocated, mark
 * its record as quarantined, and fill it with the guard word ("poison"):
 *
 *   live          | the program's bytes | red zone |
 *   quarantined   |       poison        | red zone |
 *
 * A call that is given a pointer into the block is then known to be a use after free, and a
 * kernel's late write changes the poison. A fenced block is unmapped instead of poisoned, and only
 * its addresses stay reserved.
 *
 * Blocks wait in first-in, first-out order, within a limit on bytes (the option `quarantine`) and a
 * limit on blocks. When a new block does not fit, the oldest are evicted until an eighth of the
 * room is free. Their poison is verified in a batch, and then they are really freed. If an
 * allocation runs out of memory, the quarantine is drained and the allocation is tried again. */
#ifndef CUW_ALLOCATOR_QUARANTINE_H
#define CUW_ALLOCATOR_QUARANTINE_H

#include "core/call.h"

enum { CUW_QUARANTINE_BLOCKS = 8192 };

/* Returns whether the quarantine accepts blocks of this kind and size. */
bool cuw_quarantine_fits(const cuw_block *block);

/* Takes ownership of a block whose record is in the quarantined state, and evicts older blocks to
 * make room. If this returns false, the caller must free the block. */
bool cuw_quarantine_hold(cuw_call *call, const cuw_block *block);

/* Tries to reuse memory for a new block whose extent has been planned. If a block of the same
 * extent is close to eviction, verifies that block, sets the new block's start to its address, and
 * returns true. This saves CUDA from unmapping one large block and mapping another. */
bool cuw_quarantine_recycle(cuw_block *block);

/* Returns how much device memory would be gained by freeing the blocks that are not stream-ordered.
 * The gain for stream-ordered blocks depends on CUDA's pool and cannot be computed, so call
 * cuw_quarantine_drain_pools first. */
size_t cuw_quarantine_bytes(int device);

/* Frees all quarantined blocks. Returns whether there were any. */
bool cuw_quarantine_drain(void);
/* Frees the stream-ordered blocks that have no pending checks, without waiting for the device. */
CUW_SHARED void cuw_quarantine_drain_pools(void);
/* Removes the blocks of a context that has ended. */
void cuw_quarantine_forget(uint32_t context);

#endif
