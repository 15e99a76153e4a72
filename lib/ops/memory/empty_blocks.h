/* Counts a pool's zero-sized sub-blocks, which the registry cannot hold. Several of them may share
 * an address, also with a sub-block that is not empty. */
#ifndef CUW_OPS_MEMORY_EMPTY_BLOCKS_H
#define CUW_OPS_MEMORY_EMPTY_BLOCKS_H

#include "base/base.h"

void cuw_empty_blocks_add(uintptr_t base, uint32_t pool);
/* Returns the pool that has empty sub-blocks at the address, or 0. */
CUW_SHARED uint32_t cuw_empty_blocks_pool(uintptr_t base);
void cuw_empty_blocks_take(uintptr_t base);
void cuw_empty_blocks_forget(uint32_t pool);

#endif
