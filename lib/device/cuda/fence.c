/* Implements fenced blocks with CUDA's virtual memory management calls. */
#include "device/cuda/fence.h"
#include "device/cuda/context.h"

enum { MAX_DEVICES = 64 };

/* Peers can access an ordinary block once they enable peer access, but a mapping needs an explicit
 * grant. So every device that could be a peer is granted access in advance. */
static CUresult grant_access(CUdeviceptr start, size_t bytes, int owner) {
    CUmemAccessDesc access[MAX_DEVICES];
    size_t granted = 0;
    int devices = 0;
    cudaGetDeviceCount(&devices);
    for (int device = 0; device < devices && device < MAX_DEVICES; device++) {
        int can = device == owner;
        if (can || (!cudaDeviceCanAccessPeer(&can, device, owner) && can))
            access[granted++] =
                (CUmemAccessDesc){{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                                  CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    }
    return cuw_driver.cuMemSetAccess(start, bytes, access, granted);
}

static CUresult back(CUdeviceptr start, size_t bytes) {
    int device = 0, rdma = 0;
    cudaGetDevice(&device);
    cuw_driver.cuDeviceGetAttribute(
        &rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, device);
    CUmemAllocationProp wanted = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                                  .allocFlags.gpuDirectRDMACapable = rdma != 0};
    CUmemGenericAllocationHandle memory;
    CUresult result = cuw_driver.cuMemCreate(&memory, bytes, &wanted, 0);
    if (result)
        return result;
    result = cuw_driver.cuMemMap(start, bytes, 0, memory, 0);
    cuw_driver.cuMemRelease(memory); /* The mapping keeps the memory alive. */
    if (!result && (result = grant_access(start, bytes, device)))
        cuw_driver.cuMemUnmap(start, bytes);
    return result;
}

cuw_result cuw_cuda_fence_map(size_t bytes, uintptr_t *start) {
    CUdeviceptr reserved;
    CUresult result = cuw_driver.cuMemAddressReserve(&reserved, bytes + 2 * CUW_FENCE_GAP, 0, 0, 0);
    if (result)
        return (cuw_result)result;
    *start = reserved + CUW_FENCE_GAP;
    result = back(*start, bytes);
    if (result)
        cuw_cuda_fence_release(*start, bytes);
    return (cuw_result)result;
}

void cuw_cuda_fence_unmap(uintptr_t start, size_t bytes) {
    cuw_driver.cuMemUnmap(start, bytes);
}

void cuw_cuda_fence_release(uintptr_t start, size_t bytes) {
    cuw_driver.cuMemAddressFree(start - CUW_FENCE_GAP, bytes + 2 * CUW_FENCE_GAP);
}
