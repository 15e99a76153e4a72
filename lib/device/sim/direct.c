/* Gives kernels and checkers direct access to the simulator's memory. */
#include "device/sim/direct.h"
#include "base/locks.h"
#include "device/jobs.h"
#include "device/sim/memory/allocations.h"
#include "device/sim/queues.h"
#include "ptx/execute/memory/shadow.h"

/* The size is rounded up, because an atomic operation on one byte accesses its whole word. */
uintptr_t cuw_sim_alloc_internal(cuw_space space, int device, size_t bytes) {
    void *placed = NULL;
    bytes = cuw_round_up(cuw_max(bytes, 1), sizeof(uint32_t));
    cuw_lock(CUW_LOCK_SIMULATOR);
    if (!cuw_allocations_add(&(cuw_memory){space, .ordered = space == CUW_SPACE_MANAGED}, device,
                             bytes, &placed) &&
        space == CUW_SPACE_DEVICE)
        cuw_storage_fill(cuw_allocations_find((uintptr_t)placed, 1)->storage, (uintptr_t)placed, 0,
                         bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return (uintptr_t)placed;
}

void cuw_sim_free_internal(uintptr_t base) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_allocation *found = cuw_allocations_find(base, 1);
    if (found)
        cuw_allocations_remove(found);
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

void cuw_sim_fill_unwritten(uintptr_t base, size_t bytes) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_storage_fill(cuw_allocations_find(base, 1)->storage, base, CUW_WORD_UNWRITTEN, bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

bool cuw_sim_open(uintptr_t address, size_t bytes, cuw_window *window) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    uintptr_t from = found ? found->attributes.base : 0,
              to = found ? from + found->attributes.bytes : 0;
    bool fits = found && bytes <= to - address;
    *window = (cuw_window){.first_pointer = from, to - from + 1};
    if (fits && found->storage)
        window->to_host =
            (uintptr_t)cuw_storage_open_around(found->storage, address, bytes, &from, &to) -
            address;
    window->start = from;
    window->bytes = to - from;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return fits;
}

void cuw_sim_written(uintptr_t address, size_t bytes, bool has_ended) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    if (found && found->storage &&
        bytes <= found->attributes.base + found->attributes.bytes - address) {
        if (has_ended)
            cuw_storage_written(found->storage, address, bytes);
        else if (cuw_sim_has_shadow())
            cuw_shadow_set(cuw_storage_host(found->storage, address), bytes, false);
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

void cuw_sim_hold_memory(int change) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_storage_hold(change);
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

cuw_sim_missing_access cuw_sim_missing_access_at(uintptr_t address, int device, int *owner) {
    cuw_sim_missing_access barrier = CUW_SIM_IS_USABLE;
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    if (found && !cuw_allocation_admits(found, device)) {
        barrier = found->is_mapping       ? CUW_SIM_NEEDS_MAPPING_ACCESS
                  : found->memory.ordered ? CUW_SIM_NEEDS_POOL_ACCESS
                                          : CUW_SIM_NEEDS_PEER_ACCESS;
        *owner = found->attributes.space == CUW_SPACE_DEVICE ? found->attributes.device : -1;
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return barrier;
}

uintptr_t cuw_sim_find_bytes(uintptr_t address, size_t bytes, uintptr_t *base) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    if (!found || !found->storage ||
        bytes > found->attributes.base + found->attributes.bytes - address)
        return 0;
    if (base)
        *base = found->attributes.base;
    return cuw_storage_host(found->storage, address);
}

void cuw_sim_inspect(cuw_stream stream, void (*task)(void *data), void *data, size_t bytes) {
    cuw_queues_add(stream, task, data, bytes, NULL);
}

bool cuw_sim_overlaps_allocation(uintptr_t address, size_t bytes) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool holds = cuw_allocations_find(address, bytes) != NULL;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return holds;
}

bool cuw_sim_expose(uintptr_t address, size_t bytes, cuw_sim_exposure *exposure) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    bool is_exposed = found && found->storage &&
                      bytes <= found->attributes.base + found->attributes.bytes - address &&
                      cuw_storage_expose(found->storage, address, bytes);
    *exposure = (cuw_sim_exposure){is_exposed ? found->storage : NULL, address, bytes};
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return is_exposed;
}

void cuw_sim_conceal(cuw_sim_exposure *exposure) {
    if (!exposure->storage)
        return;
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_storage_conceal(exposure->storage, exposure->address, exposure->bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    exposure->storage = NULL;
}
