/* Sub-blocks that a program's own pool cuts from larger blocks. A pool is an owner. */
#ifndef CUW_OPS_POOL_H
#define CUW_OPS_POOL_H

#include "core/call.h"

typedef struct {
    uint32_t pool;
    uintptr_t base;
    size_t bytes;
    size_t room; /* behind the block, which the pool leaves unused */
    const char *label;
    cuw_stream stream; /* after whose work so far the memory is the block's, or no longer is */
} cuw_sub_block;

void cuw_pools_carve(cuw_call *call, const cuw_sub_block *sub);
void cuw_pools_return(cuw_call *call, const cuw_sub_block *sub);
/* Forgets all of a pool's sub-blocks. */
void cuw_pools_clear(uint32_t pool);
/* Forgets those in a block that is being freed. */
void cuw_pools_arena_freed(const cuw_block *arena);

#endif
