/* How much is allocated around a block, within caps on all padding together.
 *
 *   padded    | block | red zone |           The pointer is CUDA's own, so that IPC works. The
 *                                            zone also guards the front of whatever comes next.
 *   fenced   unmapped | red zone | block | red zone, below the alignment | unmapped
 */
#ifndef CUW_ALLOCATOR_LAYOUT_H
#define CUW_ALLOCATOR_LAYOUT_H

#include "base/block.h"

/* Gives the block the best layout up to `best` that the options and the caps allow, with its
 * extent, and charges its padding. */
void cuw_layout_plan(cuw_block *block, cuw_layout best);
/* Sets the base, once the start is known. */
void cuw_layout_place(cuw_block *block);
/* Gives the padding back. */
void cuw_layout_refund(cuw_block *block);

/* Takes what padding may still need out of the device's free memory. */
void cuw_layout_reserve(int device, size_t *free_bytes);

#endif
