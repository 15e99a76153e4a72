#include "checkers/redzone/spares.h"
#include "base/locks.h"
#include "base/options.h"
#include "base/process.h"
#include "checkers/redzone/layout.h"
#include "device/guard.h"
#include "sync/streams.h"

/* More than leave the quarantine together, unless a large block pushes them out. */
enum { MOST_SPARES = 512 };

typedef struct {
    uintptr_t start;
    size_t bytes;
    uint64_t id;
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
        *numbered(count++) = (spare){block->start, block->bytes, block->id, block->context};
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return fits;
}

/* Removes one of the first few. Zero bytes stand for any spare. */
static bool remove_spare(size_t bytes, uint32_t context, spare *found) {
    enum { MOST_TRIED = 16 };
    cuw_lock(CUW_LOCK_QUARANTINE);
    size_t at = 0, tried = cuw_min(count, MOST_TRIED);
    while (at < tried && bytes &&
           (numbered(at)->bytes != bytes || numbered(at)->context != context))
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

static void discard(const spare *unused) {
    static const cuw_memory ordered = {.space = CUW_SPACE_DEVICE, .ordered = true};
    cuw_device->guard->discard(unused->context, &ordered, (void *)unused->start);
}

/* During a capture, CUDA may have to refuse the allocation. */
static bool may_take(const cuw_block *block) {
    return count && !cuw_process.captures && !block->alignment_log2 &&
           !(block->flags & CUW_HAS_FILL) == !cuw_options.fill;
}

bool cuw_spares_take(cuw_block *block, cuw_stream stream) {
    cuw_queue queue;
    spare found;
    if (!may_take(block) || !cuw_streams_queue(stream, &queue) ||
        queue.context != cuw_device->context() ||
        !remove_spare(block->bytes, queue.context, &found))
        return false;
    cuw_layout_plan(block, CUW_LAYOUT_PADDED);
    if (block->layout != CUW_LAYOUT_PADDED ||
        !cuw_device->guard->is_from_current_pool(found.start, block->device)) {
        cuw_layout_refund(block);
        discard(&found);
        return false;
    }
    block->base = block->start = found.start;
    block->id = found.id;
    block->context = found.context;
    return true;
}

bool cuw_spares_release(void) {
    bool any = false;
    for (spare unused; count && remove_spare(0, 0, &unused); any = true)
        discard(&unused);
    return any;
}
