/* Keeps the uploaded range of each device block, in a hash table by the block's serial. */
#include "checkers/uninit/uploads.h"
#include "base/heap.h"
#include "base/locks.h"

typedef struct {
    uint64_t serial;
    cuw_uploaded range;
    UT_hash_handle hh;
} record;

static record *records; /* Protected by CUW_LOCK_ORDER. */

static record *find(const cuw_block *block) {
    record *found;
    HASH_FIND(hh, records, &block->serial, sizeof block->serial, found);
    return found;
}

void cuw_uploads_add(const cuw_block *block, const cuw_region *to) {
    size_t first = to->start - block->base, end = first + cuw_region_span(to);
    cuw_lock(CUW_LOCK_ORDER);
    record *own = find(block);
    if (own) {
        own->range = (cuw_uploaded){cuw_min(own->range.from, first), cuw_max(own->range.to, end)};
    } else if ((own = cuw_heap_alloc(sizeof *own))) {
        *own = (record){block->serial, {first, end}};
        HASH_ADD(hh, records, serial, sizeof own->serial, own);
        if (!own->hh.tbl)
            cuw_heap_free(own);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

cuw_uploaded cuw_uploads_of(const cuw_block *block) {
    cuw_lock(CUW_LOCK_ORDER);
    const record *own = find(block);
    cuw_uploaded range = own ? own->range : (cuw_uploaded){0, 0};
    cuw_unlock(CUW_LOCK_ORDER);
    return range;
}

void cuw_uploads_forget(const cuw_block *block) {
    cuw_lock(CUW_LOCK_ORDER);
    record *own = find(block);
    if (own)
        HASH_DELETE(hh, records, own);
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_heap_free(own);
}
