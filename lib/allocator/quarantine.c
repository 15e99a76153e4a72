/* Keeps the queues of quarantined blocks. allocator/quarantine.h describes the algorithm. */
#include "allocator/quarantine.h"
#include "allocator/check.h"
#include "allocator/pending.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "core/address.h"
#include "device/guard.h"
#include "sync/clocks.h"

typedef struct node {
    cuw_block block;
    struct node *prev, *next;
} node;

typedef struct {
    node *nodes; /* oldest first */
    size_t bytes, blocks;
} list;

/* Stream-ordered blocks have their own list, because evicting a cudaMalloc block synchronises the
 * device, which cudaFreeAsync must not do. */
static list plain, ordered;

static list *list_for(const cuw_block *block) {
    return block->origin == CUW_ORIGIN_ORDERED ? &ordered : &plain;
}

static size_t bytes_held(const cuw_block *block) {
    return block->layout == CUW_LAYOUT_FENCED ? 0 : block->extent;
}

/* Returns the list's share of a limit. Stream-ordered blocks get a quarter. */
static size_t part_of(size_t whole, const list *in) {
    return in == &ordered ? whole / 4 : whole - whole / 4;
}

bool cuw_quarantine_fits(const cuw_block *block) {
    return block->origin <= CUW_ORIGIN_ORDERED && !(block->flags & CUW_IS_ADOPTED) &&
           bytes_held(block) <= part_of(cuw_options.quarantine, list_for(block));
}

/* With `margin`, an eighth of each limit must stay free, so that blocks are evicted in batches. */
static bool has_room(const cuw_block *block, bool margin) {
    CUW_ASSERT_LOCKED(CUW_LOCK_QUARANTINE);
    const list *in = list_for(block);
    size_t bytes = part_of(cuw_options.quarantine, in), blocks = part_of(CUW_QUARANTINE_BLOCKS, in);
    return in->bytes + bytes_held(block) <= bytes - (margin ? bytes / 8 : 0) &&
           in->blocks < blocks - (margin ? blocks / 8 : 0);
}

/* Moves a node to `evicted`, and clears its record's poison flag so that checks of all blocks skip
 * it. Returns false, and does nothing, if the block still has a pending check in a stream. */
static bool evict(list *from, node *leaving, list *evicted) {
    CUW_ASSERT_LOCKED(CUW_LOCK_QUARANTINE);
    CUW_ASSERT(from->blocks && from->bytes >= bytes_held(&leaving->block));
    cuw_block record = leaving->block;
    if (cuw_blocks_refresh(&record) && record.pending)
        return false;
    cuw_blocks_set_flags(&record, 0, CUW_HAS_POISON);
    DL_DELETE(from->nodes, leaving);
    DL_APPEND(evicted->nodes, leaving);
    evicted->blocks++;
    from->bytes -= bytes_held(&leaving->block);
    from->blocks--;
    return true;
}

static const cuw_block *next_poisoned(void *cursor) {
    for (const node **at = cursor; *at;) {
        const cuw_block *block = &(*at)->block;
        *at = (*at)->next;
        if (block->flags & CUW_HAS_POISON && cuw_address_seems_intact(block))
            return block;
    }
    return NULL;
}

static void verify(cuw_call *call, const list *evicted) {
    const node *cursor = evicted->nodes;
    if (cursor && cuw_options.pinpoint)
        cuw_pending_wait_for(&cursor->block);
    cuw_redzone_check_each(call, CUW_REDZONE_VERIFY, evicted->blocks, next_poisoned, &cursor);
}

/* Marks the record as released. Returns whether the memory still exists, and so must be freed. */
static bool release_record(cuw_block *block) {
    cuw_blocks_change(block, CUW_BLOCK_RELEASED);
    return block->layout == CUW_LAYOUT_FENCED || cuw_address_seems_intact(block);
}

static void discard(const cuw_block *block) {
    cuw_memory memory = cuw_memory_of(block);
    if (block->layout == CUW_LAYOUT_FENCED)
        cuw_device->guard->fence_release(block->start, block->extent);
    else
        cuw_device->guard->discard(block->context, &memory, (void *)block->start);
}

/* Verifies and frees the evicted blocks, and returns whether there were any. This must run outside
 * the lock, because a free waits for the device and a report runs user code. */
static bool release(cuw_call *call, const list *evicted) {
    node *at, *next;
    if (!evicted->nodes)
        return false;
    verify(call, evicted);
    DL_FOREACH_SAFE (evicted->nodes, at, next) {
        if (release_record(&at->block))
            discard(&at->block);
        cuw_heap_free(at);
    }
    return true;
}

bool cuw_quarantine_hold(cuw_call *call, const cuw_block *block) {
    CUW_ASSERT(block->state == CUW_BLOCK_QUARANTINED);
    list *in = list_for(block), evicted = {0};
    cuw_lock(CUW_LOCK_QUARANTINE);
    if (!has_room(block, false))
        while (in->nodes && !has_room(block, true) && evict(in, in->nodes, &evicted))
            continue;
    node *arriving = has_room(block, false) ? cuw_heap_alloc(sizeof *arriving) : NULL;
    if (arriving) {
        arriving->block = *block;
        DL_APPEND(in->nodes, arriving);
        in->bytes += bytes_held(block);
        in->blocks++;
    }
    cuw_unlock(CUW_LOCK_QUARANTINE);
    release(call, &evicted);
    return arriving;
}

bool cuw_quarantine_recycle(cuw_block *block) {
    enum { MOST_TRIED = 16 };
    if (block->space != CUW_SPACE_DEVICE || block->origin != CUW_ORIGIN_PLAIN ||
        block->extent <= CUW_GRANULE / 2 || (cuw_options.pinpoint && cuw_pending_any()) ||
        cuw_clocks_may_hang())
        return false;
    uint32_t context = cuw_device->context();
    list evicted = {0};
    cuw_lock(CUW_LOCK_QUARANTINE);
    size_t tries = has_room(block, true) ? 0 : cuw_min(MOST_TRIED, plain.blocks / 2);
    for (node *at = plain.nodes; at && tries--; at = at->next)
        if (at->block.extent == block->extent && at->block.context == context &&
            at->block.flags & CUW_HAS_POISON && at->block.space == CUW_SPACE_DEVICE &&
            evict(&plain, at, &evicted))
            break;
    cuw_unlock(CUW_LOCK_QUARANTINE);
    if (!evicted.nodes)
        return false;
    verify(NULL, &evicted);
    block->start = release_record(&evicted.nodes->block) ? evicted.nodes->block.start : 0;
    cuw_heap_free(evicted.nodes);
    return block->start != 0;
}

size_t cuw_quarantine_bytes(int device) {
    size_t bytes = 0;
    cuw_lock(CUW_LOCK_QUARANTINE);
    for (const node *at = plain.nodes; at; at = at->next)
        if (at->block.space == CUW_SPACE_DEVICE && at->block.device == device)
            bytes += cuw_device->guard->footprint(bytes_held(&at->block));
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return cuw_round_down(bytes, cuw_device->guard->granule);
}

/* Frees the list's blocks of one context, or of all contexts if `context` is 0. */
static bool drain_list(list *from, uint32_t context) {
    list evicted = {0};
    node *at, *next;
    cuw_lock(CUW_LOCK_QUARANTINE);
    DL_FOREACH_SAFE (from->nodes, at, next)
        if (!context || at->block.context == context)
            evict(from, at, &evicted);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return release(NULL, &evicted);
}

bool cuw_quarantine_drain(void) {
    cuw_pending_collect(NULL, !cuw_clocks_may_hang());
    bool any = drain_list(&ordered, 0);
    return drain_list(&plain, 0) || any;
}

void cuw_quarantine_drain_pools(void) {
    cuw_pending_collect(NULL, false);
    drain_list(&ordered, 0);
}

void cuw_quarantine_forget(uint32_t context) {
    cuw_pending_collect(NULL, false);
    drain_list(&ordered, context);
    drain_list(&plain, context);
}
