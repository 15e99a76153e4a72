/* Reads the locations and access lists that pools, mappings and graphs' blocks are given. */
#include "driver/memory/memory.h"

CUresult sim_location_device(CUmemLocation location, int *device) {
    *device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
    NEED(location.type == CU_MEM_LOCATION_TYPE_DEVICE
             ? !sim_check_device(location.id)
             : location.type && location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    return CUDA_SUCCESS;
}

CUresult sim_access_apply(uint32_t *users, const CUmemAccessDesc *list, size_t count) {
    NEED(list || !count);
    for (const CUmemAccessDesc *at = list; count; at++, count--) {
        int device;
        TRY(sim_location_device(at->location, &device));
        uint32_t bit = device < 0 ? 0 : 1U << device;
        *users = at->flags ? *users | bit : *users & ~bit;
    }
    return CUDA_SUCCESS;
}
