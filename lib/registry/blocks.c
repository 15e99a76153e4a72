#include "registry/blocks.h"
#include "base/heap.h"
#include "base/tree.h"
#include "registry/usage.h"

typedef struct record {
    cuw_block block; /* first, so that a block's address is its record's */
    uintptr_t key, base_key;
    cuw_usage *site;
    RB_ENTRY(record) node;
    struct record *prev, *next; /* in the history, while gone */
    UT_hash_handle hh;
} record;

static int by_start(const record *a, const record *b) {
    return (a->key > b->key) - (a->key < b->key);
}

static RB_HEAD(order, record) ordered;
CUW_TREE(order, record, node, by_start)

static record *table, *history;
static size_t history_length, pooled;
static uint64_t serial;
static cuw_stats totals[1 + CUW_SPACE_MANAGED + 1];

static cuw_stats *stats_of(int space) {
    return &totals[space - CUW_ALL_SPACES];
}

static void count_live(cuw_block *block, bool arrives) {
    if (block->internal || block->pooled || block->imported)
        return;
    record *entry = (record *)block;
    if (block->space == CUW_SPACE_DEVICE && arrives)
        entry->site = cuw_usage_add(block);
    else if (block->space == CUW_SPACE_DEVICE)
        cuw_usage_subtract(entry->site, block);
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
    pooled -= block->pooled;
    RB_REMOVE(order, &ordered, entry);
    HASH_DELETE(hh, table, entry);
    free(entry);
}

cuw_block *cuw_blocks_add(const cuw_block *block) {
    record *entry = cuw_heap_alloc(sizeof *entry);
    if (!entry)
        return NULL;
    entry->block = *block;
    entry->key = cuw_block_key(block);
    entry->base_key = entry->key + (block->base - block->start);
    HASH_ADD(hh, table, base_key, sizeof entry->base_key, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    for (cuw_block *old; (old = cuw_blocks_overlapping(entry->key, block->extent));)
        cuw_blocks_remove(old);
    pooled += block->pooled;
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
        bool at_or_before = at->key <= address;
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
    return block && address - cuw_block_key(block) < block->extent ? block : NULL;
}

cuw_block *cuw_blocks_innermost(uintptr_t address) {
    if (address & CUW_IN_POOL)
        return NULL;
    cuw_block *block = pooled ? cuw_blocks_holding(address | CUW_IN_POOL) : NULL;
    return block ? block : cuw_blocks_holding(address);
}

bool cuw_blocks_any_pooled(void) {
    return pooled != 0;
}

size_t cuw_blocks_count(void) {
    return HASH_COUNT(table) - history_length;
}

cuw_block *cuw_blocks_again(const cuw_block *copy) {
    cuw_block *block = cuw_blocks_holding(cuw_block_key(copy) + (copy->base - copy->start));
    return block && block->serial == copy->serial ? block : NULL;
}

cuw_block *cuw_blocks_overlapping(uintptr_t start, size_t bytes) {
    cuw_block *block = cuw_blocks_before(start);
    if (block && start - cuw_block_key(block) < block->extent)
        return block;
    block = cuw_blocks_after(start);
    return block && cuw_block_key(block) - start < bytes ? block : NULL;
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
