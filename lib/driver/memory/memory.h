/* The declarations that the driver's memory calls share with each other, and with graphs. */
#ifndef CUW_DRIVER_MEMORY_MEMORY_H
#define CUW_DRIVER_MEMORY_MEMORY_H

#include "driver/driver.h"

#include "device/formats.h"
#include "device/sim/kernels/textures.h"
#include "device/sim/memory/allocations.h"

/* ---- pointers.c ---- */

/* Returns a copy of the allocation that contains the address. If there is none, the result
 * describes pageable memory. */
cuw_allocation sim_allocation_at(uintptr_t address);

/* ---- access.c ---- */

/* Sets the device that the location names, or -1 for the host. */
CUresult sim_location_device(CUmemLocation location, int *device);
/* Applies an access list to *users, which has a bit for each device with access. */
CUresult sim_access_apply(uint32_t *users, const CUmemAccessDesc *list, size_t count);

/* ---- arrays.c ---- */

typedef struct {
    cuw_sim_array stored;
    CUDA_ARRAY3D_DESCRIPTOR about;
    size_t element_bytes;
} sim_array;

/* ---- transfers.c ---- */

/* Turn CUDA's parameters into a transfer. Both fail if the dimensions are empty or inconsistent,
 * but do not check what memory lies at the addresses. */
CUresult sim_copy_describe(const CUDA_MEMCPY3D *copy, cuw_transfer *transfer);
CUresult sim_fill_describe(const CUDA_MEMSET_NODE_PARAMS *fill, cuw_transfer *transfer);

#endif
