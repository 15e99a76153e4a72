/* Tracks the sub-blocks that a program's own pool allocator carves from a larger block (the arena),
 * or from another pool's sub-block. A pool is identified by an owner number. */
#ifndef CUW_OPS_MEMORY_POOL_H
#define CUW_OPS_MEMORY_POOL_H

#include "core/call.h"

typedef struct {
    uint32_t pool;
    uintptr_t base;
    size_t bytes;
    size_t room; /* The bytes behind the sub-block that the pool leaves unused for a red zone. */
    const char *label;
    /* The carve or return takes effect after the work that is in this stream so far. */
    cuw_stream stream;
} cuw_sub_block;

CUW_SHARED void cuw_pools_carve(cuw_call *call, const cuw_sub_block *sub);
/* In the next three functions, pool 0 means the pool that has the deepest sub-block at that
 * base. */
CUW_SHARED void cuw_pools_return(cuw_call *call, const cuw_sub_block *sub);
CUW_SHARED void cuw_pools_resize(cuw_call *call, const cuw_sub_block *sub);
/* Labels the sub-block at that base, or the block if there is no sub-block. */
CUW_SHARED void cuw_pools_label(const cuw_sub_block *sub);
/* Labels a block that has a header in front of an array, as in Kokkos. The array, which is the
 * block's last `bytes` bytes, becomes a sub-block. */
CUW_SHARED void cuw_pools_label_array(uintptr_t base, size_t bytes, const char *label);

/* cuw_pools_reset returns all of a pool's sub-blocks, so later uses are reported. cuw_pools_clear
 * removes their records instead. */
CUW_SHARED void cuw_pools_reset(cuw_call *call, uint32_t pool);
CUW_SHARED void cuw_pools_clear(uint32_t pool);
/* Removes the records of the sub-blocks inside a block that is being freed. */
void cuw_pools_arena_freed(const cuw_block *arena);

#endif
