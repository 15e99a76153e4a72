/* Works out which allocations a launch may write, from the pointers that it stores through. */
#include "checkers/race/kernel/targets.h"
#include "registry/blocks.h"

static bool find_block(uint64_t pointer, cuw_block *block) {
    return cuw_blocks_containing(pointer, block) && pointer - block->base < block->bytes;
}

/* An argument below 2^32 is not a pointer, but an index that the kernel adds to one. */
void cuw_targets_find(cuw_launch_targets *targets, const cuw_warp_access *access) {
    cuw_store_targets stored;
    cuw_block block;
    targets->are_known = cuw_warp_access_targets(access, &stored);
    targets->has_variables = stored.has_variables;
    for (size_t i = 0; targets->are_known && i < stored.count; i++)
        if (stored.pointers[i] >> 32 &&
            (targets->are_known = find_block(stored.pointers[i], &block)))
            targets->blocks[targets->count++] = (cuw_row){block.base, block.base + block.bytes};
}

/* If the kernel writes a variable by name, any pointer may lead to that variable. */
bool cuw_targets_include(const cuw_launch_targets *targets, const cuw_warp_access *read,
                         const cuw_window *window) {
    const cuw_ptx_symbol *variable = read->site->variable;
    if (variable && variable->space == CUW_PTX_CONST)
        return false;
    if (!targets->are_known || targets->has_variables)
        return true;
    for (const cuw_row *block = targets->blocks; block < targets->blocks + targets->count; block++)
        if (block->from < window->start + window->bytes && window->start < block->to)
            return true;
    return false;
}
