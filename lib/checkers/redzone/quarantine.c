#include "checkers/redzone/quarantine.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/redzone/burst.h"
#include "checkers/redzone/check.h"
#include "checkers/redzone/pending.h"
#include "core/address.h"
#include "ops/wait.h"

typedef struct inmate {
    cuw_block block;
    struct inmate *prev, *next;
} inmate;

/* Freeing a plain block waits for the device, which a stream-ordered free must never do. So each
 * kind has a ward of its own, and makes room only there. */
typedef struct {
    inmate *queue; /* oldest first */
    size_t bytes, blocks;
} ward;

static ward wards[2];
static _Atomic bool any_reset;

/* A held free has to wait like a real one. So small blocks that have served their time and been
 * verified stay here, until each can be freed for that wait. */
static ward spent;
enum { SPENT_SHARE = 32, MOST_SPENT = CUW_QUARANTINE_BLOCKS / 8, LARGEST_SPENT = 64 * 1024 };

static size_t weight(const cuw_block *block) {
    return block->fenced ? 0 : block->extent;
}

/* Stream-ordered blocks may take a quarter. */
static size_t part_of(size_t whole, const cuw_block *block) {
    return block->ordered ? whole / 4 : whole - whole / 4 - whole / SPENT_SHARE;
}

bool cuw_quarantine_fits(const cuw_block *block) {
    return !block->registered && !block->imported &&
           weight(block) <= part_of(cuw_options.quarantine, block);
}

/* With `spare`, an eighth must stay free, so that blocks leave in batches. */
static bool has_room(const cuw_block *block, bool spare) {
    const ward *in = &wards[block->ordered];
    size_t bytes = part_of(cuw_options.quarantine, block),
           blocks = part_of(CUW_QUARANTINE_BLOCKS, block);
    return in->bytes + weight(block) <= bytes - (spare ? bytes / 8 : 0) &&
           in->blocks < blocks - (spare ? blocks / 8 : 0);
}

static void enqueue(ward *in, inmate *arriving) {
    DL_APPEND(in->queue, arriving);
    in->bytes += weight(&arriving->block);
    in->blocks++;
}

/* Moves it to the list, unless a patrol in the program's stream has yet to reach it. Its record
 * then no longer invites sweeps. */
static bool dequeue(ward *in, inmate *leaving, inmate **list) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *record = cuw_blocks_again(&leaving->block);
    bool busy = record && record->busy;
    if (record && !busy)
        record->poisoned = false;
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (busy)
        return false;
    DL_DELETE(in->queue, leaving);
    DL_APPEND(*list, leaving);
    in->bytes -= weight(&leaving->block);
    in->blocks--;
    return true;
}

static void verify(cuw_call *call, const inmate *list) {
    enum { BATCH = 1024 };
    const cuw_block *blocks[BATCH];
    if (list && cuw_options.pinpoint)
        cuw_patrol_wait_for(&list->block);
    while (list) {
        size_t count = 0;
        for (; list && count < BATCH; list = list->next)
            if (list->block.poisoned && cuw_address_seems_intact(&list->block))
                blocks[count++] = &list->block;
        cuw_sweep_blocks(call, blocks, count, CUW_ZONES_VERIFY);
    }
}

static void mark_gone(const cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *record = cuw_blocks_again(block);
    if (record)
        cuw_blocks_set_state(record, CUW_BLOCK_RELEASED);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

void cuw_quarantine_discard(const cuw_block *block) {
    mark_gone(block);
    cuw_memory memory = cuw_memory_of(block);
    if (block->fenced)
        cuw_device->fence_release(block->start, block->extent);
    else if (cuw_address_seems_intact(block))
        cuw_device->discard(block->context, &memory, (void *)block->start);
}

static bool keep_as_spent(inmate *leaving) {
    cuw_block *block = &leaving->block;
    if (!block->poisoned || block->space != CUW_SPACE_DEVICE || block->ordered ||
        block->extent > LARGEST_SPENT)
        return false;
    block->poisoned = false;
    cuw_lock(CUW_LOCK_QUARANTINE);
    bool kept = spent.blocks < MOST_SPENT &&
                spent.bytes + block->extent <= cuw_options.quarantine / SPENT_SHARE;
    if (kept)
        enqueue(&spent, leaving);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return kept;
}

/* Outside the lock, since a free waits for the device and a report runs user code. */
static bool set_free(cuw_call *call, inmate *list, bool at_once) {
    bool any = list != NULL;
    verify(call, list);
    for (inmate *next; list; list = next) {
        next = list->next;
        if (!at_once && keep_as_spent(list))
            continue;
        cuw_quarantine_discard(&list->block);
        free(list);
    }
    return any;
}

/* Takes the block off our books without freeing it. Returns its start, or 0 if it is no more. */
static uintptr_t hand_over(inmate *leaving) {
    mark_gone(&leaving->block);
    uintptr_t start = cuw_address_seems_intact(&leaving->block) ? leaving->block.start : 0;
    free(leaving);
    return start;
}

uintptr_t cuw_quarantine_take_spent(uint32_t context) {
    inmate *leaving = NULL;
    cuw_lock(CUW_LOCK_QUARANTINE);
    if (spent.queue && spent.queue->block.context == context)
        dequeue(&spent, spent.queue, &leaving);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return leaving ? hand_over(leaving) : 0;
}

static bool admit(const cuw_block *block, inmate **leaving) {
    inmate *arriving = cuw_heap_alloc(sizeof *arriving);
    if (!arriving)
        return false;
    arriving->block = *block;
    cuw_lock(CUW_LOCK_QUARANTINE);
    ward *in = &wards[block->ordered];
    if (leaving && !has_room(block, false))
        while (in->queue && !has_room(block, true) && dequeue(in, in->queue, leaving))
            continue;
    bool admitted = has_room(block, false);
    if (admitted)
        enqueue(in, arriving);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    if (!admitted)
        free(arriving);
    return admitted;
}

bool cuw_quarantine_hold(cuw_call *call, const cuw_block *block) {
    inmate *leaving = NULL;
    bool admitted = admit(block, &leaving);
    set_free(call, leaving, false);
    return admitted;
}

bool cuw_quarantine_recycle(cuw_block *block) {
    enum { MOST_TRIED = 16 };
    if (block->space != CUW_SPACE_DEVICE || block->ordered || block->fenced ||
        block->extent <= CUW_GRANULE / 2 || (cuw_options.pinpoint && cuw_patrol_any_pending()) ||
        cuw_waits_may_hang())
        return false;
    uint32_t context = cuw_device->context();
    inmate *leaving = NULL;
    cuw_lock(CUW_LOCK_QUARANTINE);
    size_t tries = has_room(block, true) ? 0 : cuw_min(MOST_TRIED, wards[false].blocks / 2);
    for (inmate *at = wards[false].queue; at && tries--; at = at->next)
        if (at->block.extent == block->extent && at->block.context == context &&
            at->block.poisoned && at->block.space == CUW_SPACE_DEVICE &&
            dequeue(&wards[false], at, &leaving))
            break;
    cuw_unlock(CUW_LOCK_QUARANTINE);
    if (!leaving)
        return false;
    verify(NULL, leaving);
    block->start = hand_over(leaving);
    return block->start != 0;
}

static bool covers_lost_block(const cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *under = cuw_blocks_overlapping(block->start, block->extent);
    while (under && !under->lost && cuw_block_key(under) < block->start + block->extent)
        under = cuw_blocks_next(under);
    bool covers = under && cuw_block_key(under) < block->start + block->extent;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return covers;
}

bool cuw_quarantine_shield(const cuw_block *block) {
    return any_reset && !block->registered && !block->ordered && !block->fenced &&
           covers_lost_block(block) && admit(block, NULL);
}

bool cuw_quarantine_holds(uint64_t id) {
    const inmate *found;
    cuw_lock(CUW_LOCK_QUARANTINE);
    LL_SEARCH_SCALAR(wards[false].queue, found, block.id, id);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return found != NULL;
}

static size_t footprint(const ward *in, int device) {
    size_t bytes = 0;
    for (const inmate *at = in->queue; at; at = at->next)
        if (at->block.space == CUW_SPACE_DEVICE && at->block.device == device)
            bytes += cuw_device->footprint(weight(&at->block));
    return bytes;
}

size_t cuw_quarantine_bytes(int device) {
    cuw_lock(CUW_LOCK_QUARANTINE);
    size_t held = footprint(&wards[false], device) + footprint(&spent, device);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return cuw_round_down(held, cuw_device->granule);
}

/* Context 0 stands for all. */
static bool evict(ward *from, uint32_t context) {
    inmate *leaving = NULL, *at, *next;
    cuw_lock(CUW_LOCK_QUARANTINE);
    DL_FOREACH_SAFE (from->queue, at, next)
        if (!context || at->block.context == context)
            dequeue(from, at, &leaving);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return set_free(NULL, leaving, true);
}

bool cuw_quarantine_drain(void) {
    cuw_burst_end(NULL);
    cuw_patrol_collect(NULL, true);
    bool any = evict(&wards[true], 0);
    any |= evict(&spent, 0);
    return evict(&wards[false], 0) || any;
}

void cuw_quarantine_drain_pools(void) {
    cuw_burst_end(NULL);
    cuw_patrol_collect(NULL, false);
    evict(&wards[true], 0);
}

void cuw_quarantine_forget(uint32_t context) {
    any_reset = true;
    cuw_patrol_collect(NULL, false);
    evict(&wards[true], context);
    evict(&wards[false], context);
    evict(&spent, context);
}
