#include "registry/blocks.h"
#include "base/heap.h"
#include "base/index.h"
#include "registry/usage.h"

enum { USUAL_ALIGNMENT = 256, CUDA_SPACING = 512 };

typedef struct record {
    cuw_block block; /* first, so that a block's address is its record's */
    union {
        cuw_usage *site;   /* while live */
        uint64_t freed_in; /* which version */
    };
    struct record *prev, *next; /* in the history, while gone */
    uintptr_t base_key;
    UT_hash_handle hh;
} record;

static cuw_index ordered;
static record *table, *history;
static size_t history_length, pooled;
static uint64_t serial, version;
static cuw_stats totals[1 + CUW_SPACE_MANAGED + 1];

/* Neighbouring blocks get neighbouring buckets, which programs tend to visit in turn. A pool's
 * sub-blocks can lie closer together, and are scattered. */
static unsigned hash_of(uintptr_t key) {
    uintptr_t rest = key / (2 * CUW_MIB) * CUDA_SPACING + key % CUDA_SPACING;
    return (unsigned)(key / CUDA_SPACING + (rest * 0x9e3779b97f4a7c15 >> 32));
}

/* The first record in the key's bucket is likely to be the one wanted. */
void cuw_blocks_prefetch(uintptr_t key) {
    if (!table)
        return;
    unsigned bucket;
    HASH_TO_BKT(hash_of(key), table->hh.tbl->num_buckets, bucket);
    const UT_hash_handle *first = table->hh.tbl->buckets[bucket].hh_head;
    if (first)
        cuw_prefetch(ELMT_FROM_HH(table->hh.tbl, first), sizeof(record));
}

static record *find_in_table(uintptr_t key) {
    record *found;
    cuw_blocks_prefetch(key);
    HASH_FIND_BYHASHVALUE(hh, table, &key, sizeof key, hash_of(key), found);
    return found;
}

/* uthash would wait for a chain of ten, and each step along one is a cache miss. */
static bool add_to_table(record *entry) {
    HASH_ADD_BYHASHVALUE(hh, table, base_key, sizeof entry->base_key, hash_of(entry->base_key),
                         entry);
    int out_of_memory __attribute__((unused)) = 0;
    if (entry->hh.tbl && HASH_COUNT(table) > entry->hh.tbl->num_buckets)
        HASH_EXPAND_BUCKETS(hh, entry->hh.tbl, out_of_memory);
    return entry->hh.tbl;
}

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
    version++;
    if (entry->block.state == CUW_BLOCK_LIVE)
        count_live(&entry->block, false);
    if (entry->block.state == CUW_BLOCK_RELEASED) {
        DL_DELETE(history, entry);
        history_length--;
    }
}

void cuw_blocks_remove(cuw_block *block) {
    record *entry = (record *)block;
    leave_state(entry);
    pooled -= block->pooled;
    cuw_index_remove(&ordered, cuw_block_key(block));
    HASH_DELETE(hh, table, entry);
    free(entry);
}

static uintptr_t base_key_of(const cuw_block *block) {
    return cuw_block_key(block) + (block->base - block->start);
}

static record *insert(const cuw_block *block) {
    record *entry = cuw_index_reserve(&ordered) ? cuw_heap_alloc(sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    entry->block = *block;
    uintptr_t key = cuw_block_key(block);
    entry->base_key = base_key_of(block);
    if (!add_to_table(entry)) {
        free(entry);
        return NULL;
    }
    for (cuw_block *old; (old = cuw_blocks_overlapping(key, block->extent));)
        cuw_blocks_remove(old);
    pooled += block->pooled;
    cuw_index_insert(&ordered, key, entry);
    return entry;
}

/* An address that is used again tends to get a block of the same shape. */
static record *overwrite(const cuw_block *block) {
    record *entry = find_in_table(base_key_of(block));
    if (!entry || entry->block.start != block->start || entry->block.extent != block->extent)
        return NULL;
    leave_state(entry);
    entry->block = *block;
    return entry;
}

cuw_block *cuw_blocks_add(const cuw_block *block) {
    record *entry = overwrite(block);
    if (!entry && !(entry = insert(block)))
        return NULL;
    version++;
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
    if (block->state == CUW_BLOCK_LIVE)
        entry->freed_in = version;
    block->state = (uint8_t)state;
    if (state == CUW_BLOCK_LIVE)
        count_live(block, true);
    if (state == CUW_BLOCK_RELEASED) {
        DL_APPEND(history, entry);
        if (++history_length > CUW_FREED_LIST_LENGTH)
            cuw_blocks_remove(&history->block);
    }
}

cuw_block *cuw_blocks_before(uintptr_t address) {
    return cuw_index_before(&ordered, address);
}

cuw_block *cuw_blocks_after(uintptr_t address) {
    return cuw_index_after(&ordered, address);
}

cuw_block *cuw_blocks_holding(uintptr_t address) {
    /* For other addresses the table would be a cache miss for nothing. */
    record *exact = address % USUAL_ALIGNMENT ? NULL : find_in_table(address);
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
    cuw_block *block = cuw_blocks_holding(base_key_of(copy));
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
    return cuw_blocks_after(cuw_block_key(block));
}

void cuw_blocks_note_change(void) {
    version++;
}

uint64_t cuw_blocks_version(void) {
    return version;
}

bool cuw_blocks_was_freed(const cuw_block *block, uint64_t by_version) {
    return block->state != CUW_BLOCK_LIVE && ((const record *)block)->freed_in <= by_version;
}

uint64_t cuw_blocks_serial(void) {
    return serial;
}

cuw_stats cuw_blocks_stats(int space) {
    return *stats_of(space);
}
