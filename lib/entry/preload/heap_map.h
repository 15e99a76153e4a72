/* A shadow map that finds the base and exact size of a live heap block from any address in it. It
 * takes no lock and allocates nothing from the heap.
 *
 * The map has three levels. Each divides the address space into granules, and has one entry per
 * granule, which describes the block that starts there. A block is stored in the coarsest level
 * whose granule is no larger than the block, so no two blocks need the same entry:
 *
 *   granule 16 B    blocks below 4 KiB
 *   granule 4 KiB   blocks below 2 MiB
 *   granule 2 MiB   all larger blocks
 *
 * A search scans each level backwards from the address, as far as the largest block that the level
 * can hold. A block is marked if its free must be checked, because it has been registered with CUDA
 * or is part of a pair. */
#ifndef CUW_ENTRY_PRELOAD_HEAP_MAP_H
#define CUW_ENTRY_PRELOAD_HEAP_MAP_H

#include "core/host_memory.h"
#include <stdatomic.h>

enum { HEAP_REGION_BITS = 30, HEAP_ADDRESS_BITS = 48, HEAP_SMALL = 4096, HEAP_MARKED = 0x8000 };

/* The entries for 1 GiB of addresses. A region is mapped at its first use, and only its touched
 * pages take RAM. */
typedef struct {
    _Atomic uint16_t small[1 << (HEAP_REGION_BITS - 4)]; /* The size plus 1, and HEAP_MARKED. */
    _Atomic uint64_t medium[1 << (HEAP_REGION_BITS - 12)];
    _Atomic uint64_t large[1 << (HEAP_REGION_BITS - 21)];
} heap_region;

extern heap_region *_Atomic heap_regions[1 << (HEAP_ADDRESS_BITS - HEAP_REGION_BITS)];

typedef struct {
    size_t bytes;
    bool known, marked;
} heap_entry;

void heap_map_add_slowly(uintptr_t base, size_t bytes);
heap_entry heap_map_remove_slowly(uintptr_t base);
/* These implement cuw_heap_watcher (core/host_memory.h). */
bool heap_map_find(uintptr_t address, uintptr_t *base, size_t *bytes);
bool heap_map_starts_block(uintptr_t address);
void heap_map_mark(uintptr_t address);

/* Returns the entry for `base` in the finest level. Returns null if the address is not aligned to
 * 16 bytes or is out of range, or if its region has not been mapped yet. */
static inline _Atomic uint16_t *heap_map_small(uintptr_t base) {
    const uintptr_t stray_bits = ~(((uintptr_t)1 << HEAP_ADDRESS_BITS) - 16);
    if (base & stray_bits)
        return NULL;
    heap_region *region =
        atomic_load_explicit(&heap_regions[base >> HEAP_REGION_BITS], memory_order_acquire);
    return region ? &region->small[base / 16 % CUW_COUNT(region->small)] : NULL;
}

static inline void heap_map_add(void *ptr, size_t bytes) {
    _Atomic uint16_t *entry = heap_map_small((uintptr_t)ptr);
    if (entry && bytes < HEAP_SMALL && ptr)
        atomic_store_explicit(entry, (uint16_t)(bytes + 1), memory_order_relaxed);
    else if (ptr)
        heap_map_add_slowly((uintptr_t)ptr, bytes);
}

/* Removes the block if it is small and unmarked, as nearly all are. Returns whether it did. */
static inline bool heap_map_remove_quickly(void *ptr) {
    _Atomic uint16_t *entry = heap_map_small((uintptr_t)ptr);
    unsigned value = entry ? atomic_load_explicit(entry, memory_order_relaxed) : 0;
    if (value - 1 >= HEAP_SMALL)
        return false;
    atomic_store_explicit(entry, 0, memory_order_relaxed);
    return true;
}

#endif
