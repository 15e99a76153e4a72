/* Answers the program's queries about pointers from the registry. */
#include "ops/appearance.h"
#include "registry/blocks.h"

void cuw_check_mapped(uintptr_t address) {
    cuw_block block;
    if (cuw_blocks_containing(address, &block))
        cuw_blocks_set_flags(&block, CUW_IS_MAPPED, 0);
}

cuw_appearance cuw_check_appearance(uintptr_t address) {
    cuw_block block;
    if (!cuw_blocks_containing(address, &block) || !cuw_block_owns_addresses(&block))
        return (cuw_appearance){0};
    return (cuw_appearance){block.state != CUW_BLOCK_LIVE || address - block.base >= block.bytes,
                            block.base, block.bytes};
}
