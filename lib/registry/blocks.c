#include "registry/blocks.h"
#include "base/heap.h"
#include "base/tree.h"

typedef struct record {
    cuw_block block; /* first, so that a block's address is its record's */
    RB_ENTRY(record) node;
    struct record *prev, *next; /* in the history, while gone */
    UT_hash_handle hh;
} record;

static int by_start(const record *a, const record *b) {
    return (a->block.start > b->block.start) - (a->block.start < b->block.start);
}

static RB_HEAD(order, record) ordered;
CUW_TREE(order, record, node, by_start)

static record *table, *history;
static size_t history_length;
static uint64_t serial;
static cuw_stats totals[1 + CUW_SPACE_MANAGED + 1];

static cuw_stats *stats_of(int space) {
    return &totals[space - CUW_ALL_SPACES];
}

static void count_live(const cuw_block *block, bool arrives) {
    cuw_stats *both[] = {stats_of(block->space), stats_of(CUW_ALL_SPACES)};
    for (size_t i = 0; i < 2; i++) {
        both[i]->live_bytes += arrives ? block->bytes : -block->bytes;
        both[i]->live_blocks += arrives ? 1 : UINT64_MAX;
        both[i]->peak_bytes = cuw_max(both[i]->peak_bytes, both[i]->live_bytes);
        both[i]->peak_blocks = cuw_max(both[i]->peak_blocks, both[i]->live_blocks);
        both[i]->total_bytes += block->serial ? 0 : block->bytes;
        both[i]->total_blocks += !block->serial;
    }
}

static void leave_state(record *entry) {
    if (entry->block.state == CUW_BLOCK_LIVE)
        count_live(&entry->block, false);
    if (entry->block.state == CUW_BLOCK_GONE) {
        DL_DELETE(history, entry);
        history_length--;
    }
}

void cuw_blocks_remove(cuw_block *block) {
    record *entry = (record *)block;
    leave_state(entry);
    RB_REMOVE(order, &ordered, entry);
    HASH_DELETE(hh, table, entry);
    free(entry);
}

cuw_block *cuw_blocks_add(const cuw_block *block) {
    record *entry = cuw_heap_alloc(sizeof *entry);
    if (!entry)
        return NULL;
    entry->block = *block;
    HASH_ADD(hh, table, block.base, sizeof block->base, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    for (cuw_block *old; (old = cuw_blocks_overlapping(block->start, block->extent));)
        cuw_blocks_remove(old);
    RB_INSERT(order, &ordered, entry);
    entry->block.state = CUW_BLOCK_LIVE;
    entry->block.serial = 0;
    count_live(&entry->block, true);
    entry->block.serial = ++serial;
    entry->block.born = block->born ? block->born : serial;
    return &entry->block;
}

void cuw_blocks_set_state(cuw_block *block, cuw_block_state state) {
    record *entry = (record *)block;
    leave_state(entry);
    block->state = (uint8_t)state;
    if (state == CUW_BLOCK_LIVE)
        count_live(block, true);
    if (state == CUW_BLOCK_GONE) {
        DL_APPEND(history, entry);
        if (++history_length > CUW_HISTORY_LENGTH)
            cuw_blocks_remove(&history->block);
    }
}

static cuw_block *neighbour(uintptr_t address, bool before) {
    record *best = NULL;
    for (record *at = RB_ROOT(&ordered); at;) {
        bool at_or_before = at->block.start <= address;
        if (at_or_before == before)
            best = at;
        at = at_or_before ? RB_RIGHT(at, node) : RB_LEFT(at, node);
    }
    return (cuw_block *)best;
}

cuw_block *cuw_blocks_before(uintptr_t address) {
    return neighbour(address, true);
}

cuw_block *cuw_blocks_after(uintptr_t address) {
    return neighbour(address, false);
}

cuw_block *cuw_blocks_holding(uintptr_t address) {
    record *exact;
    HASH_FIND(hh, table, &address, sizeof address, exact);
    cuw_block *block = exact ? &exact->block : cuw_blocks_before(address);
    return block && address - block->start < block->extent ? block : NULL;
}

cuw_block *cuw_blocks_again(const cuw_block *copy) {
    cuw_block *block = cuw_blocks_holding(copy->base);
    return block && block->serial == copy->serial ? block : NULL;
}

cuw_block *cuw_blocks_overlapping(uintptr_t start, size_t bytes) {
    cuw_block *block = cuw_blocks_before(start);
    if (block && start - block->start < block->extent)
        return block;
    block = cuw_blocks_after(start);
    return block && block->start - start < bytes ? block : NULL;
}

cuw_block *cuw_blocks_next(cuw_block *block) {
    return (cuw_block *)RB_NEXT(order, &ordered, (record *)block);
}

uint64_t cuw_blocks_serial(void) {
    return serial;
}

cuw_stats cuw_blocks_stats(int space) {
    return *stats_of(space);
}
