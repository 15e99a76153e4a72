#include "checkers/redzone/burst.h"
#include "base/locks.h"
#include "checkers/redzone/check.h"
#include "checkers/redzone/quarantine.h"
#include "core/address.h"
#include <stdatomic.h>

enum { FREES_FIRST = 64 };
#define LARGEST (64 * CUW_KIB)

static atomic_size_t frees;
static cuw_block waiting[CUW_SWEEP_BLOCKS]; /* under CUW_LOCK_QUARANTINE */
static atomic_size_t waiting_count;

static void mark_poisoned(cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *record = cuw_blocks_again(block);
    block->poisoned = true;
    if (record)
        record->poisoned = true;
    cuw_unlock(CUW_LOCK_REGISTRY);
}

static void flush(cuw_call *call) {
    cuw_block blocks[CUW_SWEEP_BLOCKS];
    const cuw_block *list[CUW_SWEEP_BLOCKS];
    size_t count = 0;
    cuw_lock(CUW_LOCK_QUARANTINE);
    for (size_t i = 0; i < waiting_count; i++)
        if (cuw_address_seems_intact(&waiting[i])) {
            blocks[count] = waiting[i];
            list[count] = &blocks[count];
            count++;
        }
    waiting_count = 0;
    cuw_unlock(CUW_LOCK_QUARANTINE);
    bool poisoned = cuw_sweep_blocks(call, list, count, CUW_ZONES_POISON);
    for (size_t i = 0; i < count; i++) {
        if (poisoned)
            mark_poisoned(&blocks[i]);
        if (!cuw_quarantine_hold(call, &blocks[i]))
            cuw_quarantine_discard(&blocks[i]);
    }
}

bool cuw_burst_take(cuw_call *call, const cuw_block *block) {
    if (++frees <= FREES_FIRST || block->space != CUW_SPACE_DEVICE || block->ordered ||
        block->extent > LARGEST)
        return false;
    cuw_lock(CUW_LOCK_QUARANTINE);
    bool taken = waiting_count < CUW_SWEEP_BLOCKS;
    if (taken)
        waiting[waiting_count++] = *block;
    bool full = waiting_count == CUW_SWEEP_BLOCKS;
    cuw_unlock(CUW_LOCK_QUARANTINE);
    if (full)
        flush(call);
    return taken;
}

void cuw_burst_end(cuw_call *call) {
    if (atomic_load_explicit(&frees, memory_order_relaxed))
        frees = 0;
    if (waiting_count)
        flush(call);
}
