/* The simulator's allocator. Like CUDA's, it packs small device blocks at 512 bytes and hands a
 * freed one's address out again at once. Unlike CUDA's, it does not soon reuse the address of a
 * large device block, or of any block that a reset has taken. Callers hold CUW_LOCK_SIMULATOR. */
#ifndef CUW_DEVICE_SIM_MEMORY_ALLOCATIONS_H
#define CUW_DEVICE_SIM_MEMORY_ALLOCATIONS_H

#include "device/device.h"
#include "device/sim/contexts.h"
#include "device/sim/memory/storage.h"

/* A pool of stream-ordered memory. It is never freed. */
typedef struct {
    _Atomic uint32_t users; /* a bit for each device whose kernels may use its blocks */
    _Atomic size_t used, most_used;
    uintptr_t handle;
} cuw_sim_pool;

typedef struct {
    cuw_attributes attributes;
    cuw_memory memory;
    cuw_storage *storage; /* null if the host can touch the addresses themselves */
    uint32_t context;     /* the number of the one that was current, or 0 */
    cuw_sim_pool *pool;   /* or null */
    bool is_mapping;      /* Its storage is that of a reserved range. */
    uint32_t users;       /* of a mapping or a graph's block, as those of a pool */
} cuw_allocation;

CUW_SHARED cuw_result cuw_allocations_add(const cuw_memory *memory, int device, size_t bytes,
                                          void **ptr);
/* Makes a part of the storage's addresses an allocation. Null if memory has run out. */
CUW_SHARED cuw_allocation *cuw_allocations_map(cuw_storage *storage, int device, uintptr_t base,
                                               size_t bytes);
/* Counts bytes against the device's capacity, or fails to; and takes them back. */
CUW_SHARED bool cuw_allocations_charge(int device, size_t bytes);
CUW_SHARED void cuw_allocations_refund(int device, size_t bytes);
CUW_SHARED void cuw_allocations_remove(cuw_allocation *allocation);
/* Removes a large device block, but leaves its addresses to cuw_storage_release. */
void cuw_allocations_unmap(cuw_allocation *allocation);
/* Removes all that the end of a context takes. The device's last one also takes what has none. */
void cuw_allocations_reset(uint32_t context, bool is_last);

/* The first allocation that shares a byte with the range, or null. */
CUW_SHARED cuw_allocation *cuw_allocations_find(uintptr_t start, size_t bytes);
/* Whether the device's kernels may use the allocation. */
bool cuw_allocation_admits(const cuw_allocation *allocation, int device);
size_t cuw_allocations_used(int device);

#endif
