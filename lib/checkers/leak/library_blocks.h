/* A library allocates some tables together with its first handle or plan, and never frees them.
 * Such a block is not the program's leak. We record the blocks that are allocated while a handle is
 * created. Those that are still live after the handle has been destroyed are the library's tables.
 */
#ifndef CUW_CHECKERS_LEAK_LIBRARY_BLOCKS_H
#define CUW_CHECKERS_LEAK_LIBRARY_BLOCKS_H

#include "registry/blocks.h"

typedef struct {
    size_t count;
    struct cuw_library_block {
        uintptr_t base;
        uint64_t serial;
    } all[24];
} cuw_library_blocks;

/* While this is not null, it collects the blocks that this thread allocates. */
CUW_SHARED extern _Thread_local cuw_library_blocks *cuw_library_blocks_gathered;

void cuw_library_blocks_note(const cuw_block *allocated);
/* Exempts these blocks from the leak check, since their handle has been destroyed. */
CUW_SHARED void cuw_library_blocks_excuse(const cuw_library_blocks *blocks);

#endif
