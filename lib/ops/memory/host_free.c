/* Reports frees by the host's heap of memory that CUDA has allocated or registered. */
#include "ops/memory/host_free.h"
#include "checkers/stale/pairs.h"
#include "core/events.h"

bool cuw_is_stray_free(void *ptr, cuw_block *block) {
    return cuw_blocks_containing((uintptr_t)ptr, block) && cuw_block_owns_addresses(block) &&
           block->origin != CUW_ORIGIN_REGISTERED;
}

void cuw_report_stray_free(cuw_call *call, void *ptr, const cuw_block *block) {
    cuw_call_report(
        call, &(cuw_report){CUW_CAUSE_FREE_NOT_HEAP, .block = block, .address = (uintptr_t)ptr});
}

void cuw_check_registered_free(cuw_call *call, void *ptr, size_t bytes) {
    cuw_block block;
    cuw_pairs_freed((uintptr_t)ptr, bytes);
    CUW_EACH_BLOCK (&block, (uintptr_t)ptr, (uintptr_t)ptr + bytes) {
        if (block.origin != CUW_ORIGIN_REGISTERED)
            continue;
        cuw_blocks_forget(&block);
        cuw_emit(&(cuw_event){CUW_EVENT_FREEING, call, .block = &block});
        /* MPI libraries register their callers' buffers, and notice the free by themselves. */
        if (block.allocated_at->origin != CUW_MODULE_FRAMEWORK)
            cuw_call_report(call, &(cuw_report){CUW_CAUSE_FREE_REGISTERED, .block = &block,
                                                .address = (uintptr_t)ptr});
    }
}
