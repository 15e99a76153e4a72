#include "checkers/redzone/stock.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/redzone/check.h"
#include "core/address.h"

#define SHELF_BYTES (256 * CUW_KIB)
enum { SHELVES = 7, REQUESTS_FIRST = 64, FEWEST = 4 };

/* Its blocks are in the registry as our own, where sweeps and resets find them. */
typedef struct {
    size_t bytes, requests, next, count;
    uint32_t context;
    bool filled;
    cuw_block blocks[CUW_SWEEP_BLOCKS];
} shelf;

static shelf shelves[SHELVES]; /* under CUW_LOCK_REGISTRY */

static bool is_for(const shelf *on, const cuw_block *block, uint32_t context) {
    return on->bytes == block->bytes && on->context == context && on->filled == block->filled;
}

static bool take_from(shelf *on, cuw_block *block) {
    while (on->next < on->count) {
        const cuw_block *armed = cuw_blocks_again(&on->blocks[on->next++]);
        if (!armed || !cuw_address_seems_intact(armed))
            continue;
        block->start = block->base = armed->start;
        block->extent = armed->extent;
        block->charge = armed->charge;
        block->id = armed->id;
        block->context = armed->context;
        block->guarded = block->armed = true;
        return true;
    }
    return false;
}

bool cuw_stock_take(cuw_block *block, size_t *wanted) {
    *wanted = 0;
    if (block->space != CUW_SPACE_DEVICE || block->ordered || block->alignment_log2 ||
        cuw_options.fence || block->bytes > SHELF_BYTES / FEWEST ||
        block->allocated_at->origin != CUW_MODULE_PROGRAM)
        return false;
    uint32_t context = cuw_device->context();
    shelf *on = &shelves[block->bytes % SHELVES];
    cuw_lock(CUW_LOCK_REGISTRY);
    if (!is_for(on, block, context) && on->next == on->count) {
        on->bytes = block->bytes;
        on->context = context;
        on->filled = block->filled;
        on->requests = 0;
    }
    bool taken = is_for(on, block, context) && take_from(on, block);
    if (!taken && is_for(on, block, context) && ++on->requests >= REQUESTS_FIRST)
        *wanted = cuw_min(CUW_SWEEP_BLOCKS, SHELF_BYTES / block->bytes);
    cuw_unlock(CUW_LOCK_REGISTRY);
    return taken;
}

size_t cuw_stock_put(cuw_block *blocks, size_t count) {
    const cuw_block *list[CUW_SWEEP_BLOCKS];
    for (size_t i = 0; i < count; i++) {
        list[i] = &blocks[i];
        cuw_address_make_room(blocks[i].start, blocks[i].extent);
    }
    if (!count || !cuw_sweep_blocks(NULL, list, count, CUW_ZONES_ARM))
        return 0;
    shelf *on = &shelves[blocks->bytes % SHELVES];
    size_t kept = 0;
    cuw_lock(CUW_LOCK_REGISTRY);
    if (is_for(on, blocks, blocks->context) && on->next == on->count) {
        for (const cuw_block *record; kept < count && (record = cuw_blocks_add(&blocks[kept]));
             kept++)
            on->blocks[kept] = *record;
        on->next = 0;
        on->count = kept;
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return kept;
}
