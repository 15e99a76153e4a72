#include "ops/host_free.h"
#include "base/locks.h"
#include "checkers/race/watch.h"
#include "core/address.h"
#include "core/call.h"
#include "report/prose.h"

static void report_free(const char *function, const cuw_block *block, const char *problem,
                        const char *cure) {
    cuw_call call = {.name = function};
    cuw_report report;
    if (cuw_call_begin(&call)) {
        cuw_report_init(&report, CUW_KIND_MISMATCHED_FREE, "%s of %s, %s", function,
                        cuw_describe_name(block).text, problem);
        cuw_describe_block(&report, block);
        cuw_report_hint(&report, "%s", cure);
        cuw_call_report(&call, &report);
    }
    cuw_call_end(&call);
}

bool cuw_check_stray_free(const char *function, void *ptr) {
    if (!cuw_device || cuw_inside)
        return false;
    cuw_lock(CUW_LOCK_REGISTRY);
    const cuw_block *found = cuw_blocks_holding((uintptr_t)ptr);
    bool cudas = found && found->state != CUW_BLOCK_RELEASED && !found->registered;
    cuw_block block = cudas ? *found : (cuw_block){0};
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (cudas)
        report_free(function, &block, "which is not the heap's",
                    block.space == CUW_SPACE_PINNED ? "release it with cudaFreeHost"
                                                    : "release it with cudaFree");
    return cudas;
}

/* Takes a registration within the range out of the registry. */
static bool take_registration(uintptr_t start, size_t bytes, cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *found = cuw_blocks_overlapping(start, bytes);
    bool taken = found && found->registered;
    if (taken) {
        *block = *found;
        cuw_blocks_remove(found);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_watch_lift(start, bytes);
    return taken;
}

void cuw_check_registered_free(const char *function, void *ptr, size_t bytes) {
    if (cuw_inside++ == 0) {
        /* MPI libraries register their callers' buffers, and notice the free by themselves. */
        for (cuw_block block; take_registration((uintptr_t)ptr, bytes, &block);)
            if (block.allocated_at->origin != CUW_MODULE_FRAMEWORK)
                report_free(function, &block, "which is still registered",
                            "call cudaHostUnregister first");
    }
    cuw_inside--;
}
