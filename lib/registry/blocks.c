/* Stores the block records, and finds the block that contains an address.
 *
 * Every record is in two structures, under one lock. A hash table on the base address answers the
 * usual query, a pointer exactly as it was allocated, in constant time. An ordered index on the
 * start address answers all others: records never overlap, so only the last record that starts at
 * or before an address can contain it. To keep that true, adding a block removes any stale records
 * that it overlaps.
 *
 * Sub-blocks do overlap their parents, so a record's key has its nesting depth in the top bits.
 * Each depth then occupies its own range of keys, and the innermost block at an address is found by
 * trying each depth, deepest first.
 *
 * A block whose addresses have been returned to CUDA keeps its record in a bounded FIFO list, so
 * that a later use of a dangling pointer can be explained. */
#include "registry/blocks.h"
#include "base/heap.h"
#include "base/index.h"
#include "base/locks.h"
#include "registry/usage.h"
#include <stdatomic.h>

enum { USUAL_ALIGNMENT = 256 };

typedef struct record {
    cuw_block block;
    cuw_site_usage *site;       /* The call site's usage; valid only while the block is live. */
    struct record *prev, *next; /* The links of `freed_list`. */
    uintptr_t base_key;
    UT_hash_handle hh;
} record;

static cuw_index ordered;
static record *table, *freed_list;
static size_t freed_count;
/* The range of all addresses that records have covered. */
static uintptr_t lowest = UINTPTR_MAX, highest;
static cuw_stats totals[1 + CUW_SPACE_MANAGED + 1];
/* These are also read without the lock. */
static _Atomic uint64_t serial, version, in_pools, owning_count;
static _Atomic unsigned deepest;

/* A direct-mapped cache of the serials that cuw_blocks_plain_serials has found to be live. A serial
 * is evicted when its block changes state. */
static uint64_t known_live[512];

static uint64_t *known_live_slot(uint64_t of) {
    return &known_live[of % CUW_COUNT(known_live)];
}

static void add_to(_Atomic uint64_t *counter, int change) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REGISTRY);
    atomic_store_explicit(counter, *counter + (uint64_t)change, memory_order_release);
}

static cuw_block_change changes[CUW_REMEMBERED_CHANGES];
static uint64_t change_count;

static void note_change(const cuw_block *block) {
    add_to(&version, 1);
    changes[change_count++ % CUW_REMEMBERED_CHANGES] =
        (cuw_block_change){block->start, block->start + block->extent, block->origin};
}

static cuw_stats *stats_of(int space) {
    return &totals[space - CUW_ALL_SPACES];
}

static void count_live(record *entry, bool arrives, bool is_new) {
    const cuw_block *block = &entry->block;
    if (block->origin > CUW_ORIGIN_REGISTERED)
        return;
    if (block->space == CUW_SPACE_DEVICE && arrives)
        entry->site = cuw_usage_add(block);
    else if (block->space == CUW_SPACE_DEVICE)
        cuw_usage_subtract(entry->site, block);
    cuw_stats *both[] = {stats_of(block->space), stats_of(CUW_ALL_SPACES)};
    for (size_t i = 0; i < 2; i++) {
        CUW_ASSERT(arrives || both[i]->live_blocks > 0);
        both[i]->live_bytes += arrives ? block->bytes : -block->bytes;
        both[i]->live_blocks += arrives ? 1 : UINT64_MAX;
        both[i]->peak_bytes = cuw_max(both[i]->peak_bytes, both[i]->live_bytes);
        both[i]->peak_blocks = cuw_max(both[i]->peak_blocks, both[i]->live_blocks);
        both[i]->total_bytes += is_new ? block->bytes : 0;
        both[i]->total_blocks += is_new;
    }
}

static void leave_state(record *entry) {
    CUW_ASSERT(cuw_block_owns_addresses(&entry->block) ? owning_count > 0 : freed_count > 0);
    note_change(&entry->block);
    if (*known_live_slot(entry->block.serial) == entry->block.serial)
        *known_live_slot(entry->block.serial) = 0;
    if (entry->block.state == CUW_BLOCK_LIVE)
        count_live(entry, false, false);
    if (cuw_block_owns_addresses(&entry->block)) {
        add_to(&owning_count, -1);
    } else {
        DL_DELETE(freed_list, entry);
        freed_count--;
    }
}

static void remove_record(record *entry) {
    leave_state(entry);
    add_to(&in_pools, -(entry->block.origin == CUW_ORIGIN_POOL));
    cuw_index_remove(&ordered, cuw_block_key(&entry->block));
    HASH_DELETE(hh, table, entry);
    cuw_heap_free(entry);
}

static void enter_state(record *entry, bool is_new) {
    CUW_ASSERT(cuw_block_is_valid(&entry->block));
    note_change(&entry->block);
    if (entry->block.state == CUW_BLOCK_LIVE)
        count_live(entry, true, is_new);
    if (cuw_block_owns_addresses(&entry->block)) {
        add_to(&owning_count, 1);
        return;
    }
    DL_APPEND(freed_list, entry);
    if (++freed_count > CUW_FREED_LIST_LENGTH)
        remove_record(freed_list);
}

static uintptr_t base_key_of(const cuw_block *block) {
    return cuw_block_key(block) + (block->base - block->start);
}

static record *find_by_base(uintptr_t key) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REGISTRY);
    record *found;
    HASH_FIND(hh, table, &key, sizeof key, found);
    return found;
}

static bool holds(const record *entry, uintptr_t key) {
    return entry && key - cuw_block_key(&entry->block) < entry->block.extent;
}

static record *find_containing(uintptr_t key) {
    /* A base address is usually aligned. For other addresses, trying the hash table would only cost
     * a cache miss. */
    record *entry = key % USUAL_ALIGNMENT ? NULL : find_by_base(key);
    entry = entry ? entry : cuw_index_before(&ordered, key);
    return holds(entry, key) ? entry : NULL;
}

static record *first_from(uintptr_t key) {
    record *entry = cuw_index_before(&ordered, key);
    return holds(entry, key) ? entry : cuw_index_after(&ordered, key);
}

static record *record_of(const cuw_block *copy) {
    record *entry = find_by_base(base_key_of(copy));
    return entry && entry->block.serial == copy->serial ? entry : NULL;
}

static record *insert(const cuw_block *block) {
    record *entry = find_by_base(base_key_of(block));
    if (entry && entry->block.start == block->start && entry->block.extent == block->extent) {
        leave_state(entry); /* The old record is reused, in its place in the table and the index. */
        entry->site = NULL;
        return entry;
    }
    entry = cuw_index_reserve(&ordered) ? cuw_heap_alloc(sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    entry->base_key = base_key_of(block);
    HASH_ADD(hh, table, base_key, sizeof entry->base_key, entry);
    if (!entry->hh.tbl) {
        cuw_heap_free(entry);
        return NULL;
    }
    uintptr_t key = cuw_block_key(block);
    for (record *old; (old = first_from(key)) && cuw_block_key(&old->block) < key + block->extent;)
        remove_record(old);
    add_to(&in_pools, block->origin == CUW_ORIGIN_POOL);
    if (block->depth > deepest)
        deepest = block->depth;
    lowest = cuw_min(lowest, block->start);
    highest = cuw_max(highest, block->start + block->extent);
    cuw_index_insert(&ordered, key, entry);
    return entry;
}

bool cuw_blocks_add(cuw_block *block) {
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = insert(block);
    if (entry) {
        add_to(&serial, 1);
        block->state = CUW_BLOCK_LIVE;
        block->serial = serial;
        block->born = block->born ? block->born : block->serial;
        entry->block = *block;
        enter_state(entry, true);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return entry != NULL;
}

/* Tells whether a block's record is removed when it enters this state. All other records are kept,
 * to explain later uses of dangling pointers. */
static bool is_forgotten_at(const cuw_block *block, cuw_block_state state) {
    if (block->origin == CUW_ORIGIN_POOL)
        return state == CUW_BLOCK_LOST;
    return state >= CUW_BLOCK_RELEASED &&
           (block->origin == CUW_ORIGIN_REGISTERED || block->origin == CUW_ORIGIN_INTERNAL);
}

bool cuw_blocks_change(cuw_block *copy, cuw_block_state state) {
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = record_of(copy);
    bool changed = entry && entry->block.state == copy->state;
    if (changed && is_forgotten_at(copy, state)) {
        remove_record(entry);
        copy->state = (uint8_t)state;
    } else if (changed) {
        CUW_ASSERT(state > copy->state || (state == CUW_BLOCK_LIVE && state != copy->state));
        cuw_block *block = &entry->block;
        uint32_t charge = block->charge;
        leave_state(entry);
        block->freed_in = block->state == CUW_BLOCK_LIVE ? version : block->freed_in;
        block->state = (uint8_t)state;
        block->freed_at = state == CUW_BLOCK_LIVE ? NULL : copy->freed_at;
        block->id = copy->id;
        block->charge = 0;
        /* After a failed free, its checks have left the red zones and the poison undefined. */
        if (state == CUW_BLOCK_LIVE)
            block->flags &= (uint8_t) ~(CUW_HAS_REDZONE | CUW_HAS_POISON);
        *copy = *block;
        copy->charge = charge;
        enter_state(entry, false);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return changed;
}

void cuw_blocks_forget(const cuw_block *copy) {
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = record_of(copy);
    if (entry && entry->block.state == copy->state)
        remove_record(entry);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

bool cuw_blocks_set_flags(cuw_block *copy, unsigned set, unsigned clear) {
    copy->flags = (uint8_t)((copy->flags & ~clear) | set);
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = record_of(copy);
    bool changed = entry && (entry->block.flags & (set | clear)) != set;
    if (changed) {
        entry->block.flags = (uint8_t)((entry->block.flags & ~clear) | set);
        CUW_ASSERT(cuw_block_is_valid(&entry->block));
        add_to(&version, 1);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return changed;
}

void cuw_blocks_set_label(cuw_block *copy, const char *label) {
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = record_of(copy);
    if (entry && entry->site && entry->block.state == CUW_BLOCK_LIVE)
        cuw_usage_relabel(entry->site, label);
    if (entry)
        entry->block.label = label;
    copy->label = label;
    cuw_unlock(CUW_LOCK_REGISTRY);
}

void cuw_blocks_add_pending(cuw_block *copy, int change) {
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = record_of(copy);
    CUW_ASSERT(!entry || entry->block.pending + change >= 0);
    copy->pending = entry ? entry->block.pending = (uint16_t)(entry->block.pending + change) : 0;
    add_to(&version, 1);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

static bool copy_and_unlock(const record *entry, cuw_block *found) {
    if (entry && found)
        *found = entry->block;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return entry != NULL;
}

bool cuw_blocks_refresh(cuw_block *copy) {
    cuw_lock(CUW_LOCK_REGISTRY);
    return copy_and_unlock(record_of(copy), copy);
}

bool cuw_blocks_containing(uintptr_t key, cuw_block *found) {
    cuw_lock(CUW_LOCK_REGISTRY);
    return copy_and_unlock(find_containing(key), found);
}

bool cuw_blocks_innermost(uintptr_t address, cuw_block *found) {
    if (address >= CUW_IN_POOL)
        return false;
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = NULL;
    for (unsigned depth = in_pools ? deepest + 1 : 1; depth-- && !entry;)
        entry = find_containing(cuw_key_at(address, depth));
    return copy_and_unlock(entry, found);
}

bool cuw_blocks_plain_serials(const uintptr_t *addresses, size_t count, uint64_t *serials) {
    enum { BITS = 9 };
    static struct {
        uintptr_t address;
        uint64_t serial; /* The block's serial, or 0 if no record contained the address. */
        uint64_t newest; /* The newest serial at the time. A 0 is valid until a block is added. */
    } answers[1 << BITS];
    size_t done = 0;
    cuw_lock(CUW_LOCK_REGISTRY);
    for (; done < count && !in_pools; done++) {
        uintptr_t address = addresses[done];
        serials[done] = 0;
        if (address < lowest || address >= highest)
            continue;
        __auto_type answer = &answers[address * 0x9e3779b97f4a7c15 >> (64 - BITS)];
        bool is_valid = answer->serial ? *known_live_slot(answer->serial) == answer->serial
                                       : answer->newest == serial;
        if (answer->address != address || !is_valid) {
            const record *entry = find_containing(address);
            const cuw_block *block = entry ? &entry->block : NULL;
            if (block && (block->state != CUW_BLOCK_LIVE || block->space != CUW_SPACE_DEVICE ||
                          address - block->base >= block->bytes))
                break;
            *answer = (__typeof__(*answer)){address, block ? block->serial : 0, serial};
            if (block)
                *known_live_slot(block->serial) = block->serial;
        }
        serials[done] = answer->serial;
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return done == count;
}

bool cuw_blocks_parent(const cuw_block *block, cuw_block *parent) {
    return block->depth &&
           cuw_blocks_containing(cuw_key_at(block->start, block->depth - 1U), parent);
}

bool cuw_blocks_before(uintptr_t key, cuw_block *found) {
    cuw_lock(CUW_LOCK_REGISTRY);
    return copy_and_unlock(cuw_index_before(&ordered, key), found);
}

bool cuw_blocks_first(uintptr_t from, uintptr_t to, cuw_blocks_filter *filter, void *data,
                      cuw_block *found) {
    cuw_lock(CUW_LOCK_REGISTRY);
    record *entry = from < to ? first_from(from) : NULL;
    while (entry && cuw_block_key(&entry->block) < to && filter && !filter(&entry->block, data))
        entry = cuw_index_after(&ordered, cuw_block_key(&entry->block));
    return copy_and_unlock(entry && cuw_block_key(&entry->block) < to ? entry : NULL, found);
}

unsigned cuw_blocks_deepest(void) {
    return deepest;
}

size_t cuw_blocks_count(void) {
    return owning_count;
}

size_t cuw_blocks_count_in_pools(void) {
    return in_pools;
}

size_t cuw_blocks_changes(uint64_t *seen, cuw_block_change found[CUW_REMEMBERED_CHANGES]) {
    cuw_lock(CUW_LOCK_REGISTRY);
    size_t count = change_count - *seen;
    for (size_t i = 0; count <= CUW_REMEMBERED_CHANGES && i < count; i++)
        found[i] = changes[(*seen + i) % CUW_REMEMBERED_CHANGES];
    *seen = change_count;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return count;
}

uint64_t cuw_blocks_version(void) {
    return version;
}

uint64_t cuw_blocks_serial(void) {
    return serial;
}

cuw_stats cuw_blocks_stats(int space) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_stats stats = *stats_of(space);
    cuw_unlock(CUW_LOCK_REGISTRY);
    return stats;
}
