/* Handles the blocks that are left over when their owner ends. */
#include "ops/memory/owner.h"
#include "checkers/leak/leak.h"
#include "ops/lookup.h"
#include "ops/memory/free.h"
#include "registry/owners.h"

static bool is_owned(const cuw_block *block, void *owner) {
    return block->owner == *(uint32_t *)owner && block->state == CUW_BLOCK_LIVE;
}

#define EACH_OWNED(block, to)                                                                     \
    for ((block) = (cuw_block){0}; cuw_blocks_first(cuw_block_key(&(block)) + (block).extent, to, \
                                                    is_owned, &owner, &(block));)

void cuw_owner_end(cuw_call *call, uint32_t owner, cuw_leftovers leftovers) {
    cuw_block block;
    EACH_OWNED (block, CUW_IN_POOL)
        if (cuw_look_up(block.base, CUW_ROOT_ONLY | CUW_CONFIRM).state == CUW_STATE_LIVE &&
            leftovers == CUW_FREE_LEFTOVERS)
            cuw_check_free(
                call, &(cuw_free_arguments){.ptr = (void *)block.base, .how = CUW_RELEASE_ANY});
    if (leftovers == CUW_REPORT_LEFTOVERS &&
        cuw_leaks_report(&(cuw_leak_scope){CUW_LEAKS_OF_OWNER, .owner = owner},
                         cuw_call_stack(call))) {
        call->status = CUW_ERROR_LEAK;
        EACH_OWNED (block, UINTPTR_MAX) /* This keeps each leak from being reported again. */
            cuw_blocks_set_flags(&block, CUW_IS_KEPT, 0);
    }
    cuw_owners_remove(owner);
}
