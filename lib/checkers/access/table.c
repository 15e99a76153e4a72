/* Keeps the block table in step with the registry.
 *
 * The table is a sorted array of disjoint address ranges, which kernels search by bisection. A
 * pool's arena is flattened into its sub-blocks and the gaps between them. After a few simple
 * changes of the registry, only the affected entries are patched. Otherwise the table is rebuilt in
 * a spare array, which becomes the new version if it differs. */
#include "checkers/access/table.h"
#include "base/heap.h"
#include "base/locks.h"
#include "registry/blocks.h"
#include <sys/auxv.h>
#include <unistd.h>

enum { NULL_PAGES = 64 << 10, OWN_ENTRIES = 3, SHIFTS = 1024 };

static cuw_table table, spare;
/* Three arrays: `table` and `spare` in either order, then the registry's copy. */
static cuw_table_entry *storage;
static size_t capacity; /* The number of entries in each array. */
static uint64_t seen_changes;
static cuw_table_entry host_memory;

static struct { uintptr_t pointer, base; } shifts[SHIFTS];

/* A copy of the registry, with one contiguous run of entries for each nesting depth. */
typedef struct {
    cuw_table_entry *end;
    struct {
        const cuw_table_entry *next, *end;
    } depths[CUW_DEEPEST_SUB_BLOCK + 2];
} registry_copy;

/* Returns true, which stops the search, if there is no room for more. A sub-block can take two
 * entries of the table. */
static bool copy_block(const cuw_block *block, void *data) {
    registry_copy *copy = data;
    __auto_type own = &copy->depths[block->depth];
    cuw_table_entry *last = copy->end - 1;
    if (!(cuw_block_owns_addresses(block) || block->root) || block->origin == CUW_ORIGIN_INTERNAL ||
        block->start < (own->next ? last->stop : NULL_PAGES))
        return false;
    /* One array may be registered or mapped in several pieces. */
    if ((block->origin == CUW_ORIGIN_REGISTERED || block->origin == CUW_ORIGIN_MAPPING) &&
        own->next && last->size && last->base + last->size == block->base) {
        last->size += block->bytes;
        last->stop = block->start + block->extent;
        return false;
    }
    own->next = own->next ? own->next : copy->end;
    *copy->end++ = (cuw_table_entry){block->start, block->start + block->extent, block->base,
                                     block->state >= CUW_BLOCK_QUARANTINED ? 0 : block->bytes};
    own->end = copy->end;
    return 2 * (size_t)(copy->end - (storage + 2 * capacity) + 1) + OWN_ENTRIES > capacity;
}

/* Adds the part [from, to) of a block. A gap between sub-blocks counts as a block of its own. */
static void add_part(const cuw_table_entry *whole, uint64_t from, uint64_t to) {
    uint64_t base = cuw_max(from, whole->base), end = cuw_min(to, whole->base + whole->size);
    if (from < to)
        spare.entries[spare.count++] = (cuw_table_entry){from, to, base, end - cuw_min(base, end)};
}

/* Adds the blocks of one depth that lie in `whole`, or all of them if that is null, and also the
 * parts of `whole` between them. */
/* NOLINTNEXTLINE(misc-no-recursion): to CUW_DEEPEST_SUB_BLOCK */
static void add_blocks(registry_copy *copy, unsigned depth, const cuw_table_entry *whole) {
    __auto_type own = &copy->depths[depth];
    uint64_t from = whole ? whole->start : 0, to = whole ? whole->stop : UINT64_MAX;
    for (; own->next != own->end && own->next->start < to; own->next++) {
        /* Skip a sub-block whose arena is not in the table. */
        if (own->next->start < from || own->next->stop > to)
            continue;
        if (whole)
            add_part(whole, from, own->next->start);
        add_blocks(copy, depth + 1, own->next);
        from = own->next->stop;
    }
    if (whole)
        add_part(whole, from, to);
}

/* Returns the range of the program's image and of the heap after it. The end is rounded up
 * coarsely, so that the table seldom changes. */
static cuw_table_entry find_host_memory(void) {
    return (cuw_table_entry){cuw_round_down(getauxval(AT_PHDR), 4 * CUW_KIB),
                             cuw_round_up((uintptr_t)sbrk(0), 64 * CUW_MIB), CUW_HOST_ENTRY, 0};
}

static void add_host_memory(void) {
    cuw_table_entry host = host_memory = find_host_memory();
    size_t at = 1;
    while (at < spare.count && spare.entries[at].stop <= host.start)
        at++;
    if (host.start < NULL_PAGES || host.start >= host.stop ||
        (at < spare.count && spare.entries[at].start < host.stop))
        return;
    memmove(&spare.entries[at + 1], &spare.entries[at], (spare.count++ - at) * sizeof host);
    spare.entries[at] = host;
}

static bool grow(void) {
    size_t records = cuw_blocks_count() + cuw_blocks_count_in_pools();
    size_t wanted = 2 * cuw_max(capacity, records + OWN_ENTRIES);
    cuw_table_entry *larger = cuw_heap_alloc(3 * wanted * sizeof *larger);
    if (!larger)
        return false;
    cuw_heap_free(storage);
    storage = larger;
    table = (cuw_table){table.version, 0, larger};
    spare.entries = larger + wanted;
    capacity = wanted;
    return true;
}

static bool is_sorted(const cuw_table *in) {
    for (const cuw_table_entry *at = in->entries; at < in->entries + in->count; at++)
        if (at->start >= at->stop || at->stop > at[1].start)
            return false;
    return true;
}

/* Returns false if memory has run out. */
static bool rebuild(void) {
    registry_copy copy;
    for (bool full = !capacity;; full = true) {
        if (full && !grow())
            return false;
        copy = (registry_copy){storage + 2 * capacity};
        if (!cuw_blocks_first(0, UINTPTR_MAX, copy_block, &copy, NULL))
            break;
    }
    spare.entries[0] = (cuw_table_entry){0, NULL_PAGES};
    spare.count = 1;
    add_blocks(&copy, 0, NULL);
    add_host_memory();
    spare.entries[spare.count] = (cuw_table_entry){UINT64_MAX};
    CUW_ASSERT(is_sorted(&spare));
    if (spare.count != table.count ||
        memcmp(spare.entries, table.entries, table.count * sizeof *table.entries) != 0) {
        cuw_table old = table;
        table = (cuw_table){old.version + 1, spare.count, spare.entries};
        spare = old;
    }
    return true;
}

static bool lie_within(const cuw_table_entry *entries, size_t count, cuw_block_change range) {
    return !count || (entries->start >= range.from && entries[count - 1].stop <= range.to);
}

/* Reads the changed addresses from the registry again. Returns false, having changed nothing, if
 * their entries may depend on other addresses, as those of pools and of merged blocks do. */
static bool patch(cuw_table *patched, cuw_block_change range) {
    cuw_table_entry *fresh = storage + 2 * capacity, *entries = patched->entries;
    registry_copy copy = {fresh};
    if (range.origin == CUW_ORIGIN_REGISTERED || range.origin == CUW_ORIGIN_MAPPING ||
        range.origin == CUW_ORIGIN_POOL || cuw_blocks_count_in_pools() ||
        cuw_blocks_first(range.from, range.to, copy_block, &copy, NULL))
        return false;
    size_t added = (size_t)(copy.end - fresh),
           first = (size_t)(cuw_table_find(patched, range.from) - entries);
    first += entries[first].stop <= range.from;
    size_t end = first;
    while (entries[end].start < range.to)
        end++;
    if (!lie_within(fresh, added, range) || !lie_within(entries + first, end - first, range) ||
        patched->count + added >= capacity)
        return false;
    if (added == end - first && !memcmp(fresh, entries + first, added * sizeof *fresh))
        return true;
    size_t rest = patched->count + 1 - end;
    memmove(entries + first + added, entries + end, rest * sizeof *fresh);
    memcpy(entries + first, fresh, added * sizeof *fresh);
    *patched = (cuw_table){table.version + 1, first + added + rest - 1, entries,
                           cuw_min(patched->kept_first, first), cuw_min(patched->kept_last, rest)};
    return true;
}

const cuw_table *cuw_table_current(void) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    cuw_block_change changes[CUW_REMEMBERED_CHANGES];
    size_t count = cuw_blocks_changes(&seen_changes, changes);
    if (table.count && !count)
        return &table;
    cuw_table patched = {table.version, table.count, table.entries, SIZE_MAX, SIZE_MAX};
    bool is_patched = table.count && count <= CUW_REMEMBERED_CHANGES &&
                      find_host_memory().stop == host_memory.stop;
    for (size_t i = 0; is_patched && i < count; i++)
        is_patched = patch(&patched, changes[i]);
    if (patched.version != table.version)
        table = patched;
    if (is_patched || rebuild())
        return &table;
    table.count = 0;
    return NULL;
}

const cuw_table *cuw_table_latest(void) {
    return table.count ? &table : NULL;
}

const cuw_table_entry *cuw_table_find(const cuw_table *in, uintptr_t address) {
    const cuw_table_entry *entry = in->entries;
    for (size_t count = in->count; count > 1; count -= count / 2)
        entry += entry[count / 2].start <= address ? count / 2 : 0;
    return entry;
}

static size_t shift_of(uintptr_t pointer) {
    return (pointer * 0x9e3779b97f4a7c15 >> 32) % SHIFTS;
}

void cuw_table_learn(uintptr_t pointer, uintptr_t base) {
    shifts[shift_of(pointer)].pointer = pointer;
    shifts[shift_of(pointer)].base = base;
}

const cuw_table_entry *cuw_table_home(const cuw_table *in, uintptr_t pointer) {
    enum { NEAR = 256 };
    const cuw_table_entry *entry = cuw_table_find(in, pointer), *next = entry + 1;
    if (entry->size && entry->base == pointer)
        return entry;
    if (pointer && shifts[shift_of(pointer)].pointer == pointer) {
        const cuw_table_entry *learnt = cuw_table_find(in, shifts[shift_of(pointer)].base);
        if (learnt->size && learnt->base == shifts[shift_of(pointer)].base)
            return learnt;
    }
    if (entry->size && (pointer - entry->base <= entry->size || pointer < entry->base))
        return entry;
    if (entry > in->entries && entry[-1].size && entry[-1].base + entry[-1].size == pointer)
        return entry - 1;
    /* A pointer just before a block may be for an array whose indices start at 1. */
    return next->size && next->base - pointer <= NEAR ? next : NULL;
}

bool cuw_table_gap(uintptr_t pointer, uintptr_t *from, uintptr_t *to) {
    const cuw_table_entry *entry = cuw_table_find(&table, pointer);
    *from = entry->stop;
    *to = entry[1].start;
    return pointer >= entry->stop;
}
