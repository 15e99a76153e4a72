/* Works out which allocations a launch may write, from the pointers that it stores through. */
#include "checkers/race/kernel/targets.h"
#include "registry/blocks.h"

static bool find_block(uint64_t pointer, cuw_block *block) {
    return cuw_blocks_containing(pointer, block) && pointer - block->base < block->bytes;
}

/* An argument below 2^32 that lies in no block is an index that the kernel adds to a pointer. An
 * array that is mapped or registered in pieces may go on beyond the block of its pointer. */
void cuw_targets_find(cuw_launch_targets *targets, const cuw_warp_access *access) {
    cuw_store_targets stored;
    cuw_block block;
    targets->are_known = cuw_warp_access_targets(access, &stored);
    targets->has_variables = stored.has_variables;
    for (size_t i = 0; targets->are_known && i < stored.count; i++) {
        if (!find_block(stored.pointers[i], &block)) {
            targets->are_known = !(stored.pointers[i] >> 32);
            continue;
        }
        targets->are_known =
            block.origin != CUW_ORIGIN_MAPPING && block.origin != CUW_ORIGIN_REGISTERED;
        targets->blocks[targets->count++] = (cuw_row){block.base, block.base + block.bytes};
    }
}

static bool overlap(const cuw_launch_targets *targets, uint64_t start, uint64_t bytes) {
    for (const cuw_row *block = targets->blocks; block < targets->blocks + targets->count; block++)
        if (block->from < start + bytes && start < block->to)
            return true;
    return false;
}

/* If the kernel writes a variable by name, any pointer may lead to that variable. A pointer that is
 * shifted out of its own array may lie in a target, and then lead to the same bytes as a store. */
bool cuw_targets_include(const cuw_launch_targets *targets, const cuw_warp_access *read,
                         const cuw_window *window) {
    const cuw_ptx_symbol *variable = read->site->variable;
    if (variable && variable->space == CUW_PTX_CONST)
        return false;
    return !targets->are_known || targets->has_variables ||
           overlap(targets, window->start, window->bytes) ||
           overlap(targets, window->first_pointer, 1);
}

bool cuw_targets_cover(const cuw_launch_targets *targets, const cuw_extents *stores) {
    for (size_t i = 0; targets->are_known && !targets->has_variables && i < stores->count; i++) {
        const cuw_extent *extent = &stores->at[i];
        if (!overlap(targets, extent->start, CUW_EXTENT_WORD) ||
            !overlap(targets, extent->start + extent->bytes - CUW_EXTENT_WORD, CUW_EXTENT_WORD))
            return false;
    }
    return true;
}
