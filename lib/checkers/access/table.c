#include "checkers/access/table.h"
#include "base/heap.h"
#include "registry/blocks.h"
#include <sys/auxv.h>
#include <unistd.h>

enum { NULL_PAGES = 64 << 10, OWN_ENTRIES = 3, SHIFTS = 1024 };

static cuw_table table, spare;
static size_t capacity;
static uint64_t registry_version;

static struct { uintptr_t pointer, base; } shifts[SHIFTS];

static bool add_block(const cuw_block *block, void *unused) {
    (void)unused;
    cuw_table_entry *last = &spare.entries[spare.count - 1];
    if (!cuw_block_owns_addresses(block) || block->origin == CUW_ORIGIN_INTERNAL ||
        block->start < last->stop)
        return false;
    /* One array may be registered in several pieces. */
    if (block->origin == CUW_ORIGIN_REGISTERED && last->size &&
        last->base + last->size == block->base) {
        last->size += block->bytes;
        last->stop = block->start + block->extent;
        return false;
    }
    spare.entries[spare.count++] =
        (cuw_table_entry){block->start, block->start + block->extent, block->base,
                          block->state == CUW_BLOCK_QUARANTINED ? 0 : block->bytes};
    return spare.count + OWN_ENTRIES > capacity;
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
    size_t wanted = 2 * cuw_max(capacity, cuw_blocks_count() + OWN_ENTRIES);
    cuw_table_entry *both = cuw_heap_alloc(2 * wanted * sizeof *both);
    if (!both)
        return false;
    cuw_heap_free(table.entries < spare.entries ? table.entries : spare.entries);
    table = (cuw_table){table.version, 0, both};
    spare.entries = both + wanted;
    capacity = wanted;
    return true;
}

const cuw_table *cuw_table_current(void) {
    uint64_t version = cuw_blocks_version();
    if (table.count && version == registry_version)
        return &table;
    for (bool full = !capacity;; full = true) {
        if (full && !grow())
            return NULL;
        spare.entries[0] = (cuw_table_entry){0, NULL_PAGES};
        spare.count = 1;
        if (!cuw_blocks_first(0, CUW_IN_POOL, add_block, NULL, NULL))
            break;
    }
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
    return next->size && next->base - pointer <= NEAR ? next : NULL; /* an array that starts at 1 */
}

bool cuw_table_gap(uintptr_t pointer, uintptr_t *from, uintptr_t *to) {
    const cuw_table_entry *entry = cuw_table_find(&table, pointer);
    *from = entry->stop;
    *to = entry[1].start;
    return pointer >= entry->stop;
}
