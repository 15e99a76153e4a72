#include "checkers/access/table.h"
#include "base/heap.h"
#include "registry/blocks.h"
#include <sys/auxv.h>
#include <unistd.h>

enum { NULL_PAGES = 64 << 10, OWN_ENTRIES = 3, SHIFTS = 1024 };

static cuw_table table, spare;
static cuw_table_entry *storage; /* of both, and then of the copy */
static size_t capacity;          /* of each */
static uint64_t registry_version;

static struct { uintptr_t pointer, base; } shifts[SHIFTS];

/* A copy of the registry, in which each depth has a stretch. */
typedef struct {
    cuw_table_entry *end;
    struct {
        const cuw_table_entry *next, *end;
    } depths[CUW_DEEPEST_SUB_BLOCK + 2];
} registry_copy;

/* True if there is no room for more. A sub-block can take two entries of the table. */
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

/* What lies between a block's sub-blocks counts as a block of its own. */
static void add_part(const cuw_table_entry *whole, uint64_t from, uint64_t to) {
    uint64_t base = cuw_max(from, whole->base), end = cuw_min(to, whole->base + whole->size);
    if (from < to)
        spare.entries[spare.count++] = (cuw_table_entry){from, to, base, end - cuw_min(base, end)};
}

/* Adds the blocks of one depth that lie in `whole`, or all for null, and its parts between them. */
/* NOLINTNEXTLINE(misc-no-recursion): to CUW_DEEPEST_SUB_BLOCK */
static void add_blocks(registry_copy *copy, unsigned depth, const cuw_table_entry *whole) {
    __auto_type own = &copy->depths[depth];
    uint64_t from = whole ? whole->start : 0, to = whole ? whole->stop : UINT64_MAX;
    for (; own->next != own->end && own->next->start < to; own->next++) {
        if (own->next->start < from || own->next->stop > to) /* its arena is foreign */
            continue;
        if (whole)
            add_part(whole, from, own->next->start);
        add_blocks(copy, depth + 1, own->next);
        from = own->next->stop;
    }
    if (whole)
        add_part(whole, from, to);
}

/* The program's image and the heap behind it, in coarse steps so that the table seldom changes. */
static void add_host_memory(void) {
    cuw_table_entry host = {cuw_round_down(getauxval(AT_PHDR), 4 * CUW_KIB),
                            cuw_round_up((uintptr_t)sbrk(0), 64 * CUW_MIB), CUW_HOST_ENTRY, 0};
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

const cuw_table *cuw_table_current(void) {
    uint64_t version = cuw_blocks_version();
    if (table.count && version == registry_version)
        return &table;
    registry_copy copy;
    for (bool full = !capacity;; full = true) {
        if (full && !grow())
            return NULL;
        copy = (registry_copy){storage + 2 * capacity};
        if (!cuw_blocks_first(0, UINTPTR_MAX, copy_block, &copy, NULL))
            break;
    }
    spare.entries[0] = (cuw_table_entry){0, NULL_PAGES};
    spare.count = 1;
    add_blocks(&copy, 0, NULL);
    add_host_memory();
    spare.entries[spare.count] = (cuw_table_entry){UINT64_MAX};
    registry_version = version;
    if (spare.count != table.count ||
        memcmp(spare.entries, table.entries, table.count * sizeof *table.entries) != 0) {
        cuw_table old = table;
        table = (cuw_table){old.version + 1, spare.count, spare.entries};
        spare = old;
    }
    return &table;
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
    return next->size && next->base - pointer <= NEAR ? next : NULL; /* an array that starts at 1 */
}

bool cuw_table_gap(uintptr_t pointer, uintptr_t *from, uintptr_t *to) {
    const cuw_table_entry *entry = cuw_table_find(&table, pointer);
    *from = entry->stop;
    *to = entry[1].start;
    return pointer >= entry->stop;
}
