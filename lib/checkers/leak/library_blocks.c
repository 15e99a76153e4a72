/* Collects the blocks that a library allocates for a handle, and exempts them from leak checks. */
#include "checkers/leak/library_blocks.h"

_Thread_local cuw_library_blocks *cuw_library_blocks_gathered;

void cuw_library_blocks_note(const cuw_block *allocated) {
    cuw_library_blocks *blocks = cuw_library_blocks_gathered;
    if (blocks && blocks->count < CUW_COUNT(blocks->all))
        blocks->all[blocks->count++] =
            (struct cuw_library_block){allocated->base, allocated->serial};
}

void cuw_library_blocks_excuse(const cuw_library_blocks *blocks) {
    cuw_block block;
    for (const struct cuw_library_block *at = blocks->all; at < blocks->all + blocks->count; at++)
        if (cuw_blocks_innermost(at->base, &block) && block.serial == at->serial)
            cuw_blocks_set_flags(&block, CUW_IS_KEPT, 0);
}
