/* The searches and the slow paths of the heap map, whose layout heap_map.h describes. */
#include "entry/preload/heap_map.h"
#include <errno.h>
#include <sys/mman.h>

/* An entry of the medium or large level is called coarse. From the highest bits down, it holds the
 * block's size, the block's offset in the granule, and the mark. */
enum { MEDIUM_BITS = 12, LARGE_BITS = 21, SIZE_SHIFT = LARGE_BITS + 1 };

heap_region *_Atomic heap_regions[1 << (HEAP_ADDRESS_BITS - HEAP_REGION_BITS)];
static _Atomic size_t largest;

static heap_region *region_of(uintptr_t address) {
    return address >> HEAP_ADDRESS_BITS ? NULL : heap_regions[address >> HEAP_REGION_BITS];
}

static bool make_region(uintptr_t address) {
    if (address >> HEAP_ADDRESS_BITS || region_of(address))
        return region_of(address) != NULL;
    int saved_errno = errno;
    heap_region *none = NULL, *made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made != MAP_FAILED) {
        madvise(made, sizeof *made, MADV_NOHUGEPAGE);
        if (!atomic_compare_exchange_strong(&heap_regions[address >> HEAP_REGION_BITS], &none,
                                            made))
            munmap(made, sizeof *made);
    }
    errno = saved_errno;
    return made != MAP_FAILED;
}

static _Atomic uint64_t *coarse(uintptr_t address, int bits) {
    heap_region *region = region_of(address);
    size_t index = address % ((size_t)1 << HEAP_REGION_BITS) >> bits;
    return !region ? NULL : bits == MEDIUM_BITS ? &region->medium[index] : &region->large[index];
}

static uint64_t peek(const _Atomic uint64_t *entry) {
    return entry ? atomic_load_explicit((_Atomic uint64_t *)entry, memory_order_relaxed) : 0;
}

static uintptr_t start_of(uintptr_t address, int bits, uint64_t entry) {
    return (address >> bits << bits) + (entry % (1U << SIZE_SHIFT) >> 1);
}

void heap_map_add_slowly(uintptr_t base, size_t bytes) {
    if (bytes >> (64 - SIZE_SHIFT) || !make_region(base))
        return;
    _Atomic uint16_t *small = heap_map_small(base);
    if (bytes < HEAP_SMALL) {
        if (small)
            *small = (uint16_t)(bytes + 1);
        return;
    }
    int bits = bytes >> LARGE_BITS ? LARGE_BITS : MEDIUM_BITS;
    for (size_t seen = largest;
         seen < bytes && !atomic_compare_exchange_weak(&largest, &seen, bytes);)
        continue;
    atomic_store_explicit(coarse(base, bits), bytes << SIZE_SHIFT | base % (1U << bits) << 1,
                          memory_order_relaxed);
}

/* Returns the coarse entry of the block that starts at `base`, or null. */
static _Atomic uint64_t *coarse_at(uintptr_t base) {
    for (int bits = MEDIUM_BITS; bits <= LARGE_BITS; bits += LARGE_BITS - MEDIUM_BITS) {
        uint64_t entry = peek(coarse(base, bits));
        if (entry && start_of(base, bits, entry) == base)
            return coarse(base, bits);
    }
    return NULL;
}

bool heap_map_starts_block(uintptr_t address) {
    _Atomic uint16_t *small = heap_map_small(address);
    return (small && *small) || coarse_at(address);
}

heap_entry heap_map_remove_slowly(uintptr_t base) {
    _Atomic uint16_t *small = heap_map_small(base);
    unsigned value = small ? *small : 0;
    if (value) {
        *small = 0;
        return (heap_entry){value % HEAP_MARKED - 1, true, value & HEAP_MARKED};
    }
    _Atomic uint64_t *slot = coarse_at(base);
    uint64_t entry = peek(slot);
    if (slot)
        atomic_store_explicit(slot, 0, memory_order_relaxed);
    return (heap_entry){entry >> SIZE_SHIFT, slot != NULL, entry & 1};
}

static bool find_small(uintptr_t address, uintptr_t *base, size_t *bytes) {
    for (*base = address / 16 * 16; address - *base < HEAP_SMALL; *base -= 16) {
        _Atomic uint16_t *entry = heap_map_small(*base);
        unsigned value = entry ? atomic_load_explicit(entry, memory_order_relaxed) : 0;
        if (value) {
            *bytes = value % HEAP_MARKED - 1;
            return address - *base < *bytes || address == *base;
        }
    }
    return false;
}

static bool find_coarse(uintptr_t address, int bits, size_t reach, uintptr_t *base, size_t *bytes) {
    size_t granule = (size_t)1 << bits;
    for (size_t back = 0; back < reach + granule && back <= address; back += granule) {
        uint64_t entry = peek(coarse(address - back, bits));
        *base = start_of(address - back, bits, entry);
        *bytes = entry >> SIZE_SHIFT;
        if (entry && *base <= address)
            return address - *base < *bytes;
    }
    return false;
}

/* Most pointers are at or near the start of a block, so the short searches come first. */
bool heap_map_find(uintptr_t address, uintptr_t *base, size_t *bytes) {
    return find_coarse(address, MEDIUM_BITS, 0, base, bytes) ||
           find_coarse(address, LARGE_BITS, 0, base, bytes) || find_small(address, base, bytes) ||
           find_coarse(address, LARGE_BITS, largest, base, bytes) ||
           find_coarse(address, MEDIUM_BITS, (size_t)1 << LARGE_BITS, base, bytes);
}

void heap_map_mark(uintptr_t address) {
    uintptr_t base;
    size_t bytes;
    if (!heap_map_find(address, &base, &bytes))
        return;
    if (bytes < HEAP_SMALL)
        *heap_map_small(base) |= HEAP_MARKED;
    else if (coarse_at(base))
        *coarse_at(base) |= 1;
}
