/* Implements malloc and free for simulated kernels. Each block is a device allocation of its
 * own. */
#include "device/sim/memory/heap.h"
#include "base/heap.h"
#include "base/index.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "device/sim/direct.h"
#include "device/sim/memory/allocations.h"

enum { GAP = 16, MOST_HELD_BYTES = 32 << 20 };

typedef struct record {
    struct record *prev, *next; /* They link the live blocks of a device, or its freed ones. */
    cuw_heap_block block;
} record;

typedef struct {
    record *live, *freed; /* The oldest comes first. */
    size_t live_bytes, held_bytes;
} device_heap;

/* Under CUW_LOCK_SIMULATOR. */
static device_heap heaps[CUW_SIM_MOST_DEVICES];
static cuw_index by_address;

_Atomic uint64_t cuw_sim_heap_frees;

static size_t extent_of(size_t bytes) {
    return cuw_round_up(bytes + GAP, CUW_PACKING);
}

static bool add(int device, record *added) {
    device_heap *heap = &heaps[device];
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool fits = heap->live_bytes + added->block.bytes <= cuw_sim_devices[device].heap_limit &&
                cuw_index_reserve(&by_address);
    if (fits) {
        cuw_index_insert(&by_address, added->block.base, added);
        DL_APPEND(heap->live, added);
        heap->live_bytes += added->block.bytes;
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return fits;
}

uint64_t cuw_sim_heap_allocate(int device, size_t bytes) {
    record *added =
        bytes <= cuw_sim_devices[device].heap_limit ? cuw_heap_alloc(sizeof *added) : NULL;
    uintptr_t base = added ? cuw_sim_alloc_internal(CUW_SPACE_DEVICE, device, extent_of(bytes)) : 0;
    if (base)
        added->block = (cuw_heap_block){base, bytes};
    if (!base || !add(device, added)) {
        cuw_sim_free_internal(base);
        cuw_heap_free(added);
        return 0;
    }
    if (cuw_options.fill)
        cuw_sim_fill_unwritten(base, bytes);
    return base;
}

static void discard_first(record **list) {
    record *first = *list;
    cuw_allocation *memory = cuw_allocations_find(first->block.base, 1);
    if (memory)
        cuw_allocations_remove(memory);
    cuw_index_remove(&by_address, first->block.base);
    DL_DELETE(*list, first);
    cuw_heap_free(first);
}

static void quarantine(device_heap *heap, record *freed) {
    DL_DELETE(heap->live, freed);
    DL_APPEND(heap->freed, freed);
    freed->block.is_freed = true;
    heap->live_bytes -= freed->block.bytes;
    heap->held_bytes += extent_of(freed->block.bytes);
    cuw_sim_heap_frees++;
    while (heap->freed != freed && heap->held_bytes > MOST_HELD_BYTES) {
        heap->held_bytes -= extent_of(heap->freed->block.bytes);
        discard_first(&heap->freed);
    }
}

bool cuw_sim_heap_release(int device, uint64_t address, size_t *bytes) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    record *found = cuw_index_before(&by_address, address);
    const cuw_allocation *memory = cuw_allocations_find(address, 1);
    bool is_live = found && found->block.base == address && !found->block.is_freed && memory &&
                   memory->attributes.device == device;
    if (is_live) {
        *bytes = found->block.bytes;
        quarantine(&heaps[device], found);
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return is_live;
}

void cuw_sim_forget_heap(int device) {
    device_heap *heap = &heaps[device];
    cuw_lock(CUW_LOCK_SIMULATOR);
    while (heap->live || heap->freed)
        discard_first(heap->live ? &heap->live : &heap->freed);
    heap->live_bytes = heap->held_bytes = 0;
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

bool cuw_sim_heap_find(uintptr_t address, cuw_heap_block *found) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const record *before = cuw_index_before(&by_address, address);
    bool is_near = before && address - before->block.base < extent_of(before->block.bytes);
    if (is_near)
        *found = before->block;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return is_near;
}
