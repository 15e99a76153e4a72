/* Places the simulator's allocations. A small device block is cut from a slab of one granule, and
 * goes on a free list for its size when it is freed. A large device block has a storage of its own.
 * Pinned and managed blocks are plain anonymous mappings. One ordered index holds all live
 * allocations by address. */
#include "device/sim/memory/allocations.h"
#include "base/heap.h"
#include "base/index.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "device/sim/direct.h"
#include <sys/mman.h>

#define LARGEST_PACKED (CUW_GRANULE / 2)

typedef struct entry {
    cuw_allocation allocation; /* It comes first, so that its address is the entry's. */
    struct entry *next;        /* Links a free list, or the list of slabs. */
} entry;

static cuw_index live;

typedef struct {
    size_t used;
    /* Only the `storage` of these entries is used. The first slab has `slab_left` unused bytes. */
    entry *slabs;
    size_t slab_left;
    entry *free_lists[LARGEST_PACKED / CUW_PACKING + 1];
} device_memory;

static device_memory devices[CUW_SIM_MOST_DEVICES];
static _Atomic uint64_t last_id;

static bool has_own_storage(const cuw_allocation *allocation) {
    return allocation->attributes.bytes > LARGEST_PACKED || allocation->memory.has_own_range;
}

bool cuw_allocations_charge(int device, size_t bytes) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    bool fits = cuw_add(devices[device].used, bytes) <= cuw_options.host_capacity;
    devices[device].used += fits ? bytes : 0;
    return fits;
}

void cuw_allocations_refund(int device, size_t bytes) {
    CUW_ASSERT(bytes <= devices[device].used);
    devices[device].used -= bytes;
}

static bool place_on_device(device_memory *on, size_t packed, cuw_allocation *allocation) {
    if (has_own_storage(allocation)) {
        allocation->storage = cuw_storage_create(packed);
        allocation->attributes.base =
            allocation->storage ? cuw_storage_base(allocation->storage) : 0;
        return allocation->storage != NULL;
    }
    entry *reused = on->free_lists[packed / CUW_PACKING];
    if (reused) {
        allocation->storage = reused->allocation.storage;
        allocation->attributes.base = reused->allocation.attributes.base;
        on->free_lists[packed / CUW_PACKING] = reused->next;
        cuw_heap_free(reused);
        return true;
    }
    if (on->slab_left < packed) {
        entry *slab = cuw_heap_alloc(sizeof *slab);
        if (!slab || !(slab->allocation.storage = cuw_storage_create(CUW_GRANULE))) {
            cuw_heap_free(slab);
            return false;
        }
        LL_PREPEND(on->slabs, slab);
        on->slab_left = CUW_GRANULE;
    }
    allocation->storage = on->slabs->allocation.storage;
    allocation->attributes.base =
        cuw_storage_base(allocation->storage) + CUW_GRANULE - on->slab_left;
    on->slab_left -= packed;
    return true;
}

static bool place(cuw_allocation *allocation) {
    cuw_attributes *attributes = &allocation->attributes;
    if (allocation->memory.registered)
        return true;
    if (attributes->space != CUW_SPACE_DEVICE) {
        void *mapped = mmap(NULL, attributes->bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        attributes->base = (uintptr_t)mapped;
        return mapped != MAP_FAILED;
    }
    size_t packed = cuw_round_up(attributes->bytes, CUW_PACKING);
    if (!cuw_allocations_charge(attributes->device, packed))
        return false;
    bool is_placed = place_on_device(&devices[attributes->device], packed, allocation);
    if (!is_placed)
        cuw_allocations_refund(attributes->device, packed);
    return is_placed;
}

cuw_result cuw_allocations_add(const cuw_memory *memory, int device, size_t bytes, void **ptr) {
    const cuw_allocation *pinned =
        memory->registered ? cuw_allocations_find((uintptr_t)*ptr, bytes) : NULL;
    if (pinned)
        return pinned->memory.registered ? CUW_RESULT_ALREADY_REGISTERED : CUW_RESULT_INVALID_VALUE;
    entry *added = cuw_index_reserve(&live) ? cuw_heap_alloc(sizeof *added) : NULL;
    if (!added)
        return CUW_RESULT_NO_MEMORY;
    added->allocation.memory = *memory;
    if (cuw_sim_current && cuw_sim_current->device == device)
        added->allocation.context = cuw_sim_current->number;
    added->allocation.attributes = (cuw_attributes){
        memory->space, device, ++last_id, memory->registered ? (uintptr_t)*ptr : 0, bytes};
    if (!place(&added->allocation)) {
        cuw_heap_free(added);
        return CUW_RESULT_NO_MEMORY;
    }
    /* The program may have freed registered memory without unregistering it. Its stale entry must
     * not hide the new block at the same address. */
    uintptr_t base = added->allocation.attributes.base;
    for (cuw_allocation *stale; (stale = cuw_allocations_find(base, bytes));)
        cuw_allocations_remove(stale);
    cuw_index_insert(&live, base, added);
    *ptr = (void *)base;
    return CUW_RESULT_OK;
}

cuw_allocation *cuw_allocations_map(cuw_storage *storage, int device, uintptr_t base,
                                    size_t bytes) {
    entry *added = cuw_index_reserve(&live) ? cuw_heap_alloc(sizeof *added) : NULL;
    if (!added)
        return NULL;
    added->allocation = (cuw_allocation){{CUW_SPACE_DEVICE, device, ++last_id, base, bytes},
                                         {CUW_SPACE_DEVICE, .ordered = true},
                                         storage,
                                         .is_mapping = true};
    cuw_index_insert(&live, base, added);
    return &added->allocation;
}

static void remove_by(cuw_reserved_by reason, cuw_allocation *allocation) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    entry *removed = (entry *)allocation;
    const cuw_attributes *attributes = &allocation->attributes;
    cuw_index_remove(&live, attributes->base);
    if (allocation->pool)
        allocation->pool->used -= attributes->bytes;
    if (allocation->is_mapping) {
        cuw_heap_free(removed);
        return;
    }
    if (allocation->storage) {
        device_memory *on = &devices[attributes->device];
        size_t packed = cuw_round_up(attributes->bytes, CUW_PACKING);
        CUW_ASSERT(packed <= on->used);
        on->used -= packed;
        if (!has_own_storage(allocation)) {
            LL_PREPEND(on->free_lists[packed / CUW_PACKING], removed);
            return;
        }
        cuw_storage_destroy(allocation->storage);
        cuw_storage_reserve(reason, attributes->base, packed);
    } else if (!allocation->memory.registered && reason == CUW_RESERVED_BY_RESET) {
        cuw_reserved_add(reason, attributes->base, attributes->bytes);
    } else if (!allocation->memory.registered) {
        munmap((void *)attributes->base, attributes->bytes);
    }
    cuw_heap_free(removed);
}

void cuw_allocations_remove(cuw_allocation *allocation) {
    remove_by(CUW_RESERVED_BY_FREE, allocation);
}

void cuw_allocations_unmap(cuw_allocation *allocation) {
    cuw_index_remove(&live, allocation->attributes.base);
    devices[allocation->attributes.device].used -= allocation->attributes.bytes;
    cuw_storage_destroy(allocation->storage);
    cuw_heap_free(allocation);
}

/* Empties the free lists, and frees each slab that holds no live block. */
static void abandon_slabs(device_memory *on) {
    entry *at, *next;
    for (size_t i = 0; i < CUW_COUNT(on->free_lists); on->free_lists[i++] = NULL)
        LL_FOREACH_SAFE (on->free_lists[i], at, next)
            cuw_heap_free(at);
    LL_FOREACH_SAFE (on->slabs, at, next) {
        uintptr_t base = cuw_storage_base(at->allocation.storage);
        if (cuw_allocations_find(base, CUW_GRANULE))
            continue;
        cuw_storage_destroy(at->allocation.storage);
        cuw_storage_reserve(CUW_RESERVED_BY_RESET, base, CUW_GRANULE);
        LL_DELETE(on->slabs, at);
        cuw_heap_free(at);
    }
    on->slab_left = 0;
}

void cuw_allocations_reset(uint32_t context, bool is_last) {
    int device = cuw_sim_device_of_number(context);
    for (cuw_allocation *at = cuw_index_after(&live, 0), *next; at; at = next) {
        next = cuw_index_after(&live, at->attributes.base);
        if (at->attributes.device == device && !at->memory.ordered &&
            (is_last || at->context == context))
            remove_by(CUW_RESERVED_BY_RESET, at);
    }
    abandon_slabs(&devices[device]);
}

bool cuw_allocation_admits(const cuw_allocation *allocation, int device) {
    int owner = allocation->attributes.device;
    if (allocation->is_mapping || allocation->pool || allocation->users)
        return (allocation->pool ? allocation->pool->users : allocation->users) >> device & 1;
    return allocation->attributes.space != CUW_SPACE_DEVICE || owner == device ||
           cuw_sim_devices[device].peers >> owner & 1;
}

cuw_allocation *cuw_allocations_find(uintptr_t start, size_t bytes) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    cuw_allocation *first = cuw_index_before(&live, start);
    if (!first || start - first->attributes.base >= first->attributes.bytes)
        first = cuw_index_after(&live, start);
    return first && first->attributes.base < cuw_add(start, bytes) ? first : NULL;
}

size_t cuw_allocations_used(int device) {
    return devices[device].used;
}

uint64_t cuw_sim_count_allocations(void) {
    return last_id;
}
