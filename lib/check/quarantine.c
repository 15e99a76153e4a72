#include "check/quarantine.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "check/place.h"

typedef struct inmate {
    cuw_block block;
    struct inmate *prev, *next;
} inmate;

static inmate *queue; /* oldest first */
static size_t held_bytes, held_blocks;

static bool has_room(const cuw_block *block) {
    return held_bytes + block->extent <= cuw_options.quarantine &&
           held_blocks < CUW_QUARANTINE_BLOCKS;
}

static void enqueue(inmate *arriving) {
    DL_APPEND(queue, arriving);
    held_bytes += arriving->block.extent;
    held_blocks++;
}

static void dequeue(inmate *leaving, inmate **list) {
    DL_DELETE(queue, leaving);
    DL_APPEND(*list, leaving);
    held_bytes -= leaving->block.extent;
    held_blocks--;
}

/* Frees outside the lock, since a free waits for the device. */
static void set_free(inmate *list) {
    inmate *leaving, *next;
    DL_FOREACH_SAFE (list, leaving, next) {
        cuw_lock(CUW_LOCK_REGISTRY);
        cuw_block *record = cuw_blocks_again(&leaving->block);
        if (record)
            cuw_blocks_set_state(record, CUW_BLOCK_GONE);
        cuw_unlock(CUW_LOCK_REGISTRY);
        cuw_memory memory = cuw_memory_of(&leaving->block);
        if (cuw_place_is_intact(&leaving->block))
            cuw_device->discard(leaving->block.context, &memory, (void *)leaving->block.start);
        free(leaving);
    }
}

bool cuw_quarantine_hold(const cuw_block *block) {
    if (block->registered || block->ordered || block->extent > cuw_options.quarantine)
        return false;
    inmate *arriving = cuw_heap_alloc(sizeof *arriving), *leaving = NULL;
    if (!arriving || cuw_device->wait_like_free(block->context)) {
        free(arriving);
        return false;
    }
    arriving->block = *block;
    cuw_lock(CUW_LOCK_QUARANTINE);
    while (queue && !has_room(block))
        dequeue(queue, &leaving);
    enqueue(arriving);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    set_free(leaving);
    return true;
}

static bool covers_lost_block(const cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *under = cuw_blocks_overlapping(block->start, block->extent);
    while (under && !under->lost && under->start < block->start + block->extent)
        under = cuw_blocks_next(under);
    bool covers = under && under->start < block->start + block->extent;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return covers;
}

bool cuw_quarantine_shield(const cuw_block *block) {
    if (block->registered || block->ordered || !covers_lost_block(block))
        return false;
    inmate *arriving = cuw_heap_alloc(sizeof *arriving);
    cuw_lock(CUW_LOCK_QUARANTINE);
    bool taken = arriving && has_room(block);
    if (taken) {
        arriving->block = *block;
        enqueue(arriving);
    }
    cuw_unlock(CUW_LOCK_QUARANTINE);
    if (!taken)
        free(arriving);
    return taken;
}

bool cuw_quarantine_holds(uint64_t id) {
    const inmate *found;
    cuw_lock(CUW_LOCK_QUARANTINE);
    LL_SEARCH_SCALAR(queue, found, block.id, id);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    return found != NULL;
}

void cuw_quarantine_adjust_free(size_t *free_bytes) {
    int device = 0;
    size_t held = 0;
    cuw_device->get_device(&device);
    cuw_lock(CUW_LOCK_QUARANTINE);
    for (const inmate *at = queue; at; at = at->next)
        if (at->block.space == CUW_SPACE_DEVICE && at->block.device == device)
            held += cuw_device->footprint(at->block.extent);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    *free_bytes += cuw_round_down(held, cuw_device->granule);
}

/* Context 0 stands for all. */
static bool evict(uint32_t context) {
    inmate *leaving = NULL, *at, *next;
    cuw_lock(CUW_LOCK_QUARANTINE);
    DL_FOREACH_SAFE (queue, at, next)
        if (!context || at->block.context == context)
            dequeue(at, &leaving);
    cuw_unlock(CUW_LOCK_QUARANTINE);
    bool any = leaving != NULL;
    set_free(leaving);
    return any;
}

bool cuw_quarantine_drain(void) {
    return evict(0);
}

void cuw_quarantine_forget(uint32_t context) {
    evict(context);
}
