/* Sub-blocks that a program's own pool cuts from larger blocks, or from another pool's sub-blocks.
 * A pool is an owner. */
#ifndef CUW_OPS_MEMORY_POOL_H
#define CUW_OPS_MEMORY_POOL_H

#include "core/call.h"

typedef struct {
    uint32_t pool;
    uintptr_t base;
    size_t bytes;
    size_t room; /* behind the block, which the pool leaves unused */
    const char *label;
    cuw_stream stream; /* after whose work so far the memory is the block's, or no longer is */
} cuw_sub_block;

CUW_SHARED void cuw_pools_carve(cuw_call *call, const cuw_sub_block *sub);
/* The next three take pool 0 for whichever has the deepest sub-block at that base. */
CUW_SHARED void cuw_pools_return(cuw_call *call, const cuw_sub_block *sub);
CUW_SHARED void cuw_pools_resize(cuw_call *call, const cuw_sub_block *sub);
/* Names a sub-block, or else the block at that base. */
CUW_SHARED void cuw_pools_label(const cuw_sub_block *sub);
/* Names a block of which only the last bytes are the array, and makes those a sub-block. */
CUW_SHARED void cuw_pools_label_array(uintptr_t base, size_t bytes, const char *label);

/* Takes back all of a pool's sub-blocks; the second forgets that there were any. */
CUW_SHARED void cuw_pools_reset(cuw_call *call, uint32_t pool);
CUW_SHARED void cuw_pools_clear(uint32_t pool);
/* Forgets those in a block that is being freed. */
void cuw_pools_arena_freed(const cuw_block *arena);

#endif
