#include "checkers/race/kernel/targets.h"
#include "registry/blocks.h"

static bool find_block(uint64_t pointer, cuw_block *block) {
    return cuw_blocks_holding(pointer, block) && pointer - block->base < block->bytes;
}

/* A small word is an index that the kernel adds to some pointer. */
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

/* Any pointer may lead to a variable that the kernel writes by name. */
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
