#include "checkers/redzone/spares.h"
#include "base/locks.h"
#include "base/options.h"
#include "base/process.h"
#include "checkers/redzone/layout.h"
#include "core/address.h"
#include "device/guard.h"
#include "sync/streams.h"

/* More than leave the quarantine together, unless a large block pushes them out. */
enum { MOST_SPARES = 512 };

typedef struct {
    uintptr_t start, pool;
    size_t bytes;
    uint64_t serial;
    uint32_t context;
} spare;

/* A queue in the order of their frees, which a loop's allocations repeat. Changed under
 * CUW_LOCK_QUARANTINE. */
static spare spares[MOST_SPARES];
static size_t first;
static _Atomic size_t count;

static spare *numbered(size_t number) {
    return &spares[(first + number) % MOST_SPARES];
}

bool cuw_spares_add(const cuw_block *block) {
    cuw_lock(CUW_LOCK_QUARANTINE);
    bool fits = count < MOST_SPARES && !block->alignment_log2;
    if (fits)
        *numbered(count++) =
            (spare){block->start, block->pool, block->bytes, block->serial, block->context};
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return fits;
}

static bool is_like(const spare *one, const spare *wanted) {
    return !wanted || (one->bytes == wanted->bytes && one->pool == wanted->pool &&
                       one->context == wanted->context);
}

/* Removes one of the first few. `wanted` is null for any. */
static bool remove_spare(const spare *wanted, spare *found) {
    enum { MOST_TRIED = 16 };
    cuw_lock(CUW_LOCK_QUARANTINE);
    size_t at = 0, tried = cuw_min(count, MOST_TRIED);
    while (at < tried && !is_like(numbered(at), wanted))
        at++;
    if (at < tried) {
        *found = *numbered(at);
        *numbered(at) = *numbered(0);
        first++;
        count--;
    }
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return at < tried;
}

/* False if its memory is no longer ours. */
static bool find_record(const spare *own, cuw_block *record) {
    return cuw_blocks_holding(own->start, record) && record->serial == own->serial &&
           cuw_address_seems_intact(record);
}

/* During a capture, CUDA may have to refuse the allocation. */
static bool may_take(const cuw_block *block) {
    return count && block->pool && !cuw_process.captures && !block->alignment_log2 &&
           !(block->flags & CUW_HAS_FILL) == !cuw_options.fill;
}

bool cuw_spares_take(cuw_block *block, cuw_stream stream) {
    cuw_queue queue;
    spare found;
    cuw_block old;
    if (!may_take(block) || !cuw_streams_queue(stream, &queue) ||
        queue.context != cuw_device->context())
        return false;
    cuw_layout_plan(block, CUW_LAYOUT_PADDED);
    if (block->layout != CUW_LAYOUT_PADDED ||
        !remove_spare(&(spare){0, block->pool, block->bytes, 0, queue.context}, &found) ||
        !find_record(&found, &old)) {
        cuw_layout_refund(block);
        return false;
    }
    block->base = block->start = old.start;
    block->id = old.id;
    block->extent = old.extent;
    block->context = old.context;
    return true;
}

bool cuw_spares_release(void) {
    static const cuw_memory ordered = {.space = CUW_SPACE_DEVICE, .ordered = true};
    bool any = false;
    cuw_block old;
    for (spare unused; count && remove_spare(NULL, &unused); any = true)
        if (find_record(&unused, &old) && cuw_blocks_change(&old, CUW_BLOCK_RELEASED))
            cuw_device->guard->discard(old.context, &ordered, (void *)old.start);
    return any;
}
