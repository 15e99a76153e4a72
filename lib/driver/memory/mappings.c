/* Virtual memory management: reserved addresses, physical allocations, and the mappings that join
 * them.
 *
 * Each reservation is one storage, so that adjacent mappings can be used as one block. A physical
 * allocation's bytes are in the reservation's storage while it is mapped. When it is unmapped, they
 * are copied to a storage of its own. */
#include "driver/memory/memory.h"

typedef struct reservation {
    struct reservation *next;
    cuw_storage *storage;
    size_t storage_bytes;
    uintptr_t start;
    size_t bytes;
} reservation;

typedef struct physical {
    cuw_sim_object object;
    struct physical *next; /* Links the allocations that are mapped. */
    CUmemAllocationProp properties;
    size_t bytes;
    unsigned references;
    cuw_storage *kept; /* Its contents when it was last unmapped, or null. */
    uintptr_t mapped_at;
    size_t mapped_bytes;
} physical;

static reservation *reservations;
static physical *mapped;

static bool is_granular(size_t bytes) {
    return bytes && bytes % CUW_GRANULE == 0;
}

static void destroy_storage(cuw_storage *storage, size_t bytes) {
    uintptr_t base = cuw_storage_base(storage);
    cuw_storage_destroy(storage);
    cuw_storage_reserve(CUW_RESERVED_BY_FREE, base, bytes);
}

static const reservation *reservation_around(uintptr_t start, size_t bytes) {
    const reservation *at = reservations;
    while (at && (start < at->start || cuw_add(start - at->start, bytes) > at->bytes))
        at = at->next;
    return at;
}

static physical *mapping_in(uintptr_t start, size_t bytes) {
    physical *at = mapped;
    while (at &&
           (at->mapped_at >= cuw_add(start, bytes) || at->mapped_at + at->mapped_bytes <= start))
        at = at->next;
    return at;
}

/* Whether the range consists of whole mappings, with no gap. */
static bool is_wholly_mapped(uintptr_t start, size_t bytes) {
    uintptr_t end = cuw_add(start, bytes);
    for (const physical *at; start < end; start += at->mapped_bytes)
        if (!(at = mapping_in(start, 1)) || at->mapped_at != start)
            return false;
    return bytes && start == end;
}

PROVIDE(cuMemGetAllocationGranularity)
(size_t *granularity, const CUmemAllocationProp *prop, CUmemAllocationGranularity_flags option) {
    NEED(granularity && prop);
    *granularity = CUW_GRANULE;
    return CUDA_SUCCESS;
}

/* CUDA is free to ignore the address that is asked for. */
PROVIDE(cuMemAddressReserve)
(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr, unsigned long long flags) {
    NEED(ptr && is_granular(size) && !(alignment & (alignment - 1)) && !flags);
    alignment = cuw_max(alignment, CUW_GRANULE);
    size_t room = cuw_add(size, alignment);
    reservation *made = room < SIZE_MAX / 4 ? cuw_heap_alloc(sizeof *made) : NULL;
    cuw_storage *storage = made ? cuw_storage_create(room) : NULL;
    if (!storage) {
        cuw_heap_free(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *made = (reservation){reservations, storage, room,
                          cuw_round_up(cuw_storage_base(storage), alignment), size};
    reservations = made;
    *ptr = made->start;
    return CUDA_SUCCESS;
}

PROVIDE(cuMemAddressFree)(CUdeviceptr ptr, size_t size) {
    reservation *found;
    LL_SEARCH_SCALAR(reservations, found, start, ptr);
    NEED(found && found->bytes == size && !mapping_in(ptr, size));
    LL_DELETE(reservations, found);
    cuw_lock(CUW_LOCK_SIMULATOR);
    destroy_storage(found->storage, found->storage_bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    cuw_heap_free(found);
    return CUDA_SUCCESS;
}

PROVIDE(cuMemCreate)
(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
 unsigned long long flags) {
    int device;
    NEED(handle && prop && prop->type == CU_MEM_ALLOCATION_TYPE_PINNED && is_granular(size) &&
         !flags);
    TRY(sim_location_device(prop->location, &device));
    if (device < 0)
        return sim_unsupported("mappings of host memory");
    physical *made = sim_object_create(sizeof *made, CUW_SIM_MEMORY, NULL);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool fits = cuw_allocations_charge(device, size);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (!fits) {
        sim_object_destroy(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    made->properties = *prop;
    made->bytes = size;
    made->references = 1;
    *handle = made->object.handle;
    return CUDA_SUCCESS;
}

static void end_if_unused(physical *memory) {
    if (memory->references || memory->mapped_at)
        return;
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_allocations_refund(memory->properties.location.id, memory->bytes);
    if (memory->kept)
        destroy_storage(memory->kept, memory->bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    sim_object_destroy(memory);
}

PROVIDE(cuMemRelease)(CUmemGenericAllocationHandle handle) {
    physical *found;
    TRY(SIM_FIND(MEMORY, handle, &found));
    NEED(found->references);
    found->references--;
    end_if_unused(found);
    return CUDA_SUCCESS;
}

PROVIDE(cuMemRetainAllocationHandle)(CUmemGenericAllocationHandle *handle, void *addr) {
    physical *found = mapping_in((uintptr_t)addr, 1);
    NEED(handle && found);
    found->references++;
    *handle = found->object.handle;
    return CUDA_SUCCESS;
}

PROVIDE(cuMemGetAllocationPropertiesFromHandle)
(CUmemAllocationProp *prop, CUmemGenericAllocationHandle handle) {
    const physical *found;
    TRY(SIM_FIND(MEMORY, handle, &found));
    NEED(prop);
    *prop = found->properties;
    return CUDA_SUCCESS;
}

PROVIDE(cuMemMap)
(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
 unsigned long long flags) {
    physical *memory;
    const reservation *range = reservation_around(ptr, size);
    TRY(SIM_FIND(MEMORY, handle, &memory));
    NEED(range && is_granular(ptr) && is_granular(size) && size <= memory->bytes && !offset &&
         !flags && !mapping_in(ptr, size));
    if (memory->mapped_at)
        return sim_unsupported("two mappings of one physical allocation at a time");
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool is_mapped = cuw_allocations_map(range->storage, memory->properties.location.id, ptr, size);
    if (is_mapped && memory->kept)
        cuw_storage_copy(range->storage, ptr, memory->kept, cuw_storage_base(memory->kept), size);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (!is_mapped)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memory->mapped_at = ptr;
    memory->mapped_bytes = size;
    LL_PREPEND(mapped, memory);
    return CUDA_SUCCESS;
}

static CUresult unmap(physical *memory) {
    if (memory->references && !memory->kept && !(memory->kept = cuw_storage_create(memory->bytes)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_allocation *mapping = cuw_allocations_find(memory->mapped_at, 1);
    if (memory->references)
        cuw_storage_copy(memory->kept, cuw_storage_base(memory->kept), mapping->storage,
                         memory->mapped_at, memory->mapped_bytes);
    cuw_storage_fill(mapping->storage, memory->mapped_at, 0, memory->mapped_bytes);
    cuw_allocations_remove(mapping);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    LL_DELETE(mapped, memory);
    memory->mapped_at = 0;
    end_if_unused(memory);
    return CUDA_SUCCESS;
}

/* CUDA may wait here for the work that uses the memory, and the hooks assume that it has. */
PROVIDE(cuMemUnmap)(CUdeviceptr ptr, size_t size) {
    NEED(is_wholly_mapped(ptr, size));
    sim_await(cuw_queues_of_device(CUW_ALL_DEVICES));
    for (physical *memory; (memory = mapping_in(ptr, size));)
        TRY(unmap(memory));
    return CUDA_SUCCESS;
}

PROVIDE(cuMemSetAccess)(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
    CUresult status = CUDA_SUCCESS;
    NEED(is_wholly_mapped(ptr, size) && count);
    cuw_lock(CUW_LOCK_SIMULATOR);
    for (uintptr_t at = ptr; !status && at < ptr + size;) {
        cuw_allocation *mapping = cuw_allocations_find(at, 1);
        status = sim_access_apply(&mapping->users, desc, count);
        at += mapping->attributes.bytes;
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return status;
}

PROVIDE(cuMemGetAccess)(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr) {
    int device;
    cuw_allocation found = sim_allocation_at(ptr);
    NEED(flags && location && found.is_mapping);
    TRY(sim_location_device(*location, &device));
    *flags = device >= 0 && found.users >> device & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0;
    return CUDA_SUCCESS;
}
