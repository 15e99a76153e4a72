/* Keeps the blocks that may still hold the fill pattern, and erases it when a kernel is skipped. */
#include "checkers/uninit/skipped.h"
#include "base/heap.h"
#include "base/locks.h"
#include "device/guard.h"
#include "registry/blocks.h"
#include "sync/clocks.h"

typedef struct {
    uintptr_t base;
    cuw_epoch busy_until;
    UT_hash_handle hh;
} holder;

static holder *holders; /* Protected by CUW_LOCK_ORDER. */

void cuw_skipped_track(const cuw_block *block, cuw_epoch busy_until) {
    holder *entry;
    cuw_lock(CUW_LOCK_ORDER);
    HASH_FIND(hh, holders, &block->base, sizeof block->base, entry);
    if (!entry && (entry = cuw_heap_alloc(sizeof *entry))) {
        entry->base = block->base;
        HASH_ADD(hh, holders, base, sizeof entry->base, entry);
    }
    if (entry && entry->hh.tbl)
        entry->busy_until = busy_until;
    else
        cuw_heap_free(entry);
    cuw_unlock(CUW_LOCK_ORDER);
}

static void drop(holder *entry) {
    HASH_DELETE(hh, holders, entry);
    cuw_heap_free(entry);
}

void cuw_skipped_forget(const cuw_block *block) {
    holder *entry;
    cuw_lock(CUW_LOCK_ORDER);
    HASH_FIND(hh, holders, &block->base, sizeof block->base, entry);
    if (entry)
        drop(entry);
    cuw_unlock(CUW_LOCK_ORDER);
}

static void erase(uintptr_t base) {
    cuw_block block;
    if (!cuw_blocks_containing(base, &block) || block.state != CUW_BLOCK_LIVE)
        return;
    cuw_blocks_set_flags(&block, 0, CUW_HAS_FILL);
    cuw_job job = {block.base, block.bytes, CUW_WORD_UNWRITTEN, CUW_JOB_ERASE};
    cuw_device->guard->run_jobs(block.context, &job, 1, &(cuw_corruption){0});
}

void cuw_skipped_kernel(void) {
    cuw_lock(CUW_LOCK_GUARD);
    cuw_lock(CUW_LOCK_ORDER);
    for (holder *entry = holders, *next; entry; entry = next) {
        next = entry->hh.next;
        if (cuw_clocks_done(entry->busy_until, false)) {
            erase(entry->base);
            drop(entry);
        }
    }
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_unlock(CUW_LOCK_GUARD);
}
