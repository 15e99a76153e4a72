/* How much is allocated around a block, within caps on all padding together.
 *
 *   plain    | block | red zone |           The pointer is CUDA's own, so that IPC works. The
 *                                            zone also guards the front of whatever comes next.
 *   fenced   unmapped | red zone | block | red zone, below the alignment | unmapped
 */
#ifndef CUW_CHECKERS_REDZONE_LAYOUT_H
#define CUW_CHECKERS_REDZONE_LAYOUT_H

#include "registry/blocks.h"

typedef enum { CUW_LAYOUT_FENCED, CUW_LAYOUT_GUARDED, CUW_LAYOUT_BARE } cuw_layout;

/* Sets the block's extent and flags for the best layout from `best` on that the options and the
 * caps allow, and charges its padding. Returns that layout. */
cuw_layout cuw_layout_plan(cuw_block *block, cuw_layout best);
/* Sets the base, once the start is known. */
void cuw_layout_place(cuw_block *block);
/* Gives the padding back. */
void cuw_layout_refund(cuw_block *block);

/* Turns the device's free memory into what the program can count on: all that the quarantine
 * holds, less what padding may still take. */
CUW_SHARED void cuw_layout_adjust_free(size_t *free_bytes);

#endif
