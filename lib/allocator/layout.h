/* Decides how much padding a new block gets, and where the block lies within its allocation.
 *
 * A kernel that writes past the end of a block usually causes no fault. To detect such a write, we
 * allocate more than the program asked for, and fill the extra bytes with a known guard word
 * ("arming"). These bytes are the red zone. Later checks read them back, and a changed byte proves
 * a stray write. There are three layouts, drawn here with the fields of cuw_block:
 *
 *             start = base
 *   bare      | the program's bytes |
 *
 *             start = base          base + bytes   start + extent
 *   padded    | the program's bytes |   red zone   |
 *
 *                      start      base                  base + bytes   start + extent
 *   fenced    unmapped | red zone | the program's bytes |   red zone   | unmapped
 *
 * A padded block has no red zone in front, so the program gets CUDA's own pointer and IPC works.
 * The red zone of the preceding block guards its front instead. Only a block with an unusually
 * large alignment may begin after `start`.
 *
 * A fenced block (--fence) has its own mapping between unmapped addresses, so the hardware also
 * stops stray reads. It is drawn pushed against the end of the mapping, where the red zone behind
 * it is smaller than its alignment. The option fence_side can put it at the start instead.
 *
 * The total padding on each device is capped. A block that would exceed the cap gets the next
 * simpler layout. */
#ifndef CUW_ALLOCATOR_LAYOUT_H
#define CUW_ALLOCATOR_LAYOUT_H

#include "base/block.h"

/* Sets the block's layout and extent, and charges its padding against the cap. Chooses the best
 * layout, up to `best`, that the options and the caps allow. */
void cuw_layout_plan(cuw_block *block, cuw_layout best);
/* Sets the block's base, once its start is known. */
void cuw_layout_place(cuw_block *block);
/* Stops counting the block's padding against the cap. */
void cuw_layout_refund(cuw_block *block);

/* Subtracts from the device's free memory what future padding may use, and limits padding to that
 * amount. The program can then really allocate the memory that it is told is free. */
void cuw_layout_reserve(int device, size_t *free_bytes);

#endif
