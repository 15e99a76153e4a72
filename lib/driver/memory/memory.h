/* What the driver's calls of memory share with each other, and with graphs. */
#ifndef CUW_DRIVER_MEMORY_MEMORY_H
#define CUW_DRIVER_MEMORY_MEMORY_H

#include "driver/driver.h"

#include "device/formats.h"
#include "device/sim/kernels/textures.h"
#include "device/sim/memory/allocations.h"

/* ---- pointers.c ---- */

/* A copy of the allocation that holds the address. Where there is none, the memory is pageable. */
cuw_allocation sim_allocation_at(uintptr_t address);

/* ---- access.c ---- */

/* Sets the device that the location names, or -1 for the host. */
CUresult sim_location_device(CUmemLocation location, int *device);
/* Grants or withdraws access: a bit for each device. */
CUresult sim_access_apply(uint32_t *users, const CUmemAccessDesc *list, size_t count);

/* ---- arrays.c ---- */

typedef struct {
    cuw_sim_array stored;
    CUDA_ARRAY3D_DESCRIPTOR about;
    size_t element_bytes;
} sim_array;

/* ---- transfers.c ---- */

/* Each fails if the shape is empty or impossible, whatever memory lies at the addresses. */
CUresult sim_copy_describe(const CUDA_MEMCPY3D *copy, cuw_transfer *transfer);
CUresult sim_fill_describe(const CUDA_MEMSET_NODE_PARAMS *fill, cuw_transfer *transfer);

#endif
