#include "ops/appearance.h"
#include "base/locks.h"
#include "registry/blocks.h"

void cuw_check_mapped(uintptr_t address) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_holding(address);
    if (block)
        block->mapped = true;
    cuw_unlock(CUW_LOCK_REGISTRY);
}

cuw_appearance cuw_check_appearance(uintptr_t address) {
    cuw_appearance seen = {0};
    cuw_lock(CUW_LOCK_REGISTRY);
    const cuw_block *block = cuw_blocks_holding(address);
    if (block && block->state != CUW_BLOCK_RELEASED)
        seen = (cuw_appearance){block->state == CUW_BLOCK_QUARANTINED ||
                                    address - block->base >= block->bytes,
                                block->base, block->bytes};
    cuw_unlock(CUW_LOCK_REGISTRY);
    return seen;
}
