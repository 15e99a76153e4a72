/* Keeps a hash table of the addresses that have empty sub-blocks. */
#include "ops/memory/empty_blocks.h"
#include "base/heap.h"
#include "base/locks.h"

typedef struct {
    uintptr_t base;
    uint32_t pool;
    size_t count;
    UT_hash_handle hh;
} place;

static place *places; /* under CUW_LOCK_REGISTRY */

/* Returns with CUW_LOCK_REGISTRY held. */
static place *lock_and_find(uintptr_t base) {
    place *found;
    cuw_lock(CUW_LOCK_REGISTRY);
    HASH_FIND(hh, places, &base, sizeof base, found);
    return found;
}

static void drop(place *gone) {
    HASH_DELETE(hh, places, gone);
    cuw_heap_free(gone);
}

void cuw_empty_blocks_add(uintptr_t base, uint32_t pool) {
    place *found = lock_and_find(base);
    if (!found && (found = cuw_heap_alloc(sizeof *found))) {
        found->base = base;
        HASH_ADD(hh, places, base, sizeof base, found);
    }
    if (found && found->hh.tbl) {
        found->pool = pool;
        found->count++;
    } else {
        cuw_heap_free(found);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
}

uint32_t cuw_empty_blocks_pool(uintptr_t base) {
    const place *found = lock_and_find(base);
    uint32_t pool = found ? found->pool : 0;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return pool;
}

void cuw_empty_blocks_take(uintptr_t base) {
    place *found = lock_and_find(base);
    if (found && !--found->count)
        drop(found);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

void cuw_empty_blocks_forget(uint32_t pool) {
    place *at, *next;
    cuw_lock(CUW_LOCK_REGISTRY);
    HASH_ITER (hh, places, at, next)
        if (at->pool == pool)
            drop(at);
    cuw_unlock(CUW_LOCK_REGISTRY);
}
