/* The simulator's allocator. Like CUDA's, it packs small device blocks at 512 bytes and hands a
 * freed one's address out again at once. Unlike CUDA's, it does not soon reuse the address of a
 * large device block, or of any block that a reset has taken. Callers hold CUW_LOCK_SIMULATOR. */
#ifndef CUW_DEVICE_SIM_ALLOCATIONS_H
#define CUW_DEVICE_SIM_ALLOCATIONS_H

#include "device/device.h"
#include "device/sim/storage.h"
#include "device/sim/visible.h"

typedef struct {
    cuw_attributes attributes;
    cuw_memory memory;
    cuw_storage *storage; /* null if the host can touch the addresses themselves */
} cuw_allocation;

cuw_result cuw_allocations_add(const cuw_memory *memory, int device, size_t bytes, void **ptr);
void cuw_allocations_remove(cuw_allocation *allocation);
/* Removes a large device block, but leaves its addresses to cuw_storage_release. */
void cuw_allocations_unmap(cuw_allocation *allocation);
/* Removes all that a reset of the device takes. */
void cuw_allocations_reset(int device);

/* The first allocation that shares a byte with the range, or null. */
cuw_allocation *cuw_allocations_find(uintptr_t start, size_t bytes);
size_t cuw_allocations_used(int device);
/* How many allocations there have been. It needs no lock. */
uint64_t cuw_allocations_made(void);

#endif
