/* The simulator's allocator. Like CUDA's, it packs small device blocks at multiples of 512 bytes
 * and reuses a freed block's address at once. Unlike CUDA's, it does not soon reuse the address of
 * a large device block, or of any block that a reset has freed. Callers hold CUW_LOCK_SIMULATOR. */
#ifndef CUW_DEVICE_SIM_MEMORY_ALLOCATIONS_H
#define CUW_DEVICE_SIM_MEMORY_ALLOCATIONS_H

#include "device/device.h"
#include "device/sim/contexts.h"
#include "device/sim/memory/storage.h"

/* A pool of stream-ordered memory. It is never freed. */
typedef struct {
    _Atomic uint32_t users; /* A bit for each device whose kernels may access the pool's blocks. */
    _Atomic size_t used, most_used;
    uintptr_t handle;
} cuw_sim_pool;

typedef struct {
    cuw_attributes attributes;
    cuw_memory memory;
    cuw_storage *storage; /* Null if host code can dereference the addresses. */
    uint32_t context;     /* The number of the context that allocated it, or 0. */
    cuw_sim_pool *pool;   /* The pool that it came from, or null. */
    bool is_mapping;      /* It was mapped by cuMemMap, and uses the reserved range's storage. */
    /* For a mapping or a graph's block, a bit for each device that may access it. */
    uint32_t users;
} cuw_allocation;

CUW_SHARED cuw_result cuw_allocations_add(const cuw_memory *memory, int device, size_t bytes,
                                          void **ptr);
/* Registers a part of the storage's addresses as an allocation. Returns null if memory has run
 * out. */
CUW_SHARED cuw_allocation *cuw_allocations_map(cuw_storage *storage, int device, uintptr_t base,
                                               size_t bytes);
/* Charge bytes to the device's capacity, and refund them. Charging returns false if they do not
 * fit. */
CUW_SHARED bool cuw_allocations_charge(int device, size_t bytes);
CUW_SHARED void cuw_allocations_refund(int device, size_t bytes);
CUW_SHARED void cuw_allocations_remove(cuw_allocation *allocation);
/* Removes a large device block, but keeps its addresses reserved until cuw_storage_release. */
void cuw_allocations_unmap(cuw_allocation *allocation);
/* Removes the context's allocations, except for stream-ordered ones. For the device's last context,
 * it also removes the device's allocations that belong to no context. */
void cuw_allocations_reset(uint32_t context, bool is_last);

/* Returns the first allocation that overlaps the range, or null. */
CUW_SHARED cuw_allocation *cuw_allocations_find(uintptr_t start, size_t bytes);
/* Whether the device's kernels may use the allocation. */
bool cuw_allocation_admits(const cuw_allocation *allocation, int device);
size_t cuw_allocations_used(int device);

#endif
