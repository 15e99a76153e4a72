/* Calls of memory, arrays, textures, pools and mappings, for statuses.cu. */
#include "statuses.h"

static __device__ char variable[100];

SINGLE(allocate, 6) {
    void *block = NULL;
    cudaError_t status = v < 2   ? cudaMalloc(&block, v ? 1UL << 50 : 0)
                         : v < 4 ? cudaHostAlloc(&block, v == 2 ? 0 : 8, v == 2 ? 0 : 64)
                         : v < 5 ? cudaMallocAsync(&block, 0, o.streams[0])
                                 : cudaMalloc((void **)NULL, 8);
    return value_or(status, block != NULL);
}

SINGLE(free_wrongly, 8) {
    char *wrong = pick<char *>(v, {NULL, o.heap, o.device + 8, v < 4 ? o.pinned : o.device});
    return v < 4 ? cudaFree(wrong) : cudaFreeHost(wrong);
}

SINGLE(register_memory, 6) {
    if (v > 3)
        return cudaHostUnregister(v == 4 ? o.heap : o.pinned);
    char *range = pick<char *>(v, {o.heap, o.pinned, NULL, o.heap});
    cudaError_t status = cudaHostRegister(range, v == 3 ? 0 : SIZE, 0);
    return status ? status : cudaHostUnregister(range);
}

SINGLE(copy, 54) {
    return cudaMemcpy(pick(v, {o.device, o.pinned, o.heap}),
                      pick(v / 3, {o.device, o.pinned, o.heap}) + 100, 8, (cudaMemcpyKind)(v / 9));
}

SINGLE(copy_too_much, 3) {
    return cudaMemcpy(o.device + 1, v == 2 ? NULL : o.pinned, v ? SIZE * (v == 1) : SIZE - 1,
                      TO_DEVICE);
}

SINGLE(copy_rows, 5) {
    return cudaMemcpy2D(o.device, pick(v, {100, 9, 100, 100, 9}), o.heap, 10, v == 2 ? 0 : 10,
                        pick(v, {3, 3, 3, 31, 1}), TO_DEVICE);
}

SINGLE(copy_volume, 6) {
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {o.heap, v == 1 ? 9U : 10U, 10, v == 2 ? 1U : 4U};
    copy.dstPtr = {v == 3 ? NULL : o.device, 16, 16, 4};
    copy.dstPos.x = v == 5 ? 7 : 0;
    copy.extent = {10, 4, v == 4 ? 0U : 2U};
    copy.kind = TO_DEVICE;
    return cudaMemcpy3D(&copy);
}

SINGLE(copy_symbol, 6) {
    if (v == 5)
        return cudaMemcpyToSymbol((const void *)o.heap, o.heap, 8);
    return cudaMemcpyToSymbol(variable, o.heap, pick(v, {100, 101, 1, 0, 8}),
                              pick(v, {0, 0, 100, 200, 0}), v == 4 ? TO_HOST : TO_DEVICE);
}

SINGLE(copy_peer, 2) {
    return cudaMemcpyPeer(o.device, 0, o.device + 100, v ? 99 : 0, 8);
}

SINGLE(fill, 6) {
    return v < 4 ? cudaMemset(pick<char *>(v, {o.pinned, o.heap, NULL, NULL}), 0, v == 3 ? 0 : 8)
                 : cudaMemset2D(o.device, 9, 0, 10, v - 3);
}

SINGLE(pointer_type, 5) {
    cudaPointerAttributes found;
    cudaError_t status = cudaPointerGetAttributes(
        &found, pick<char *>(v, {o.device, o.pinned, o.heap, NULL, o.device + SIZE}));
    return value_or(status, 1000 * found.type + 100 * !!found.devicePointer +
                                10 * !!found.hostPointer + (found.device + 2));
}

SINGLE(pointer_attribute, 48) {
    const int attributes[] = {1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 99};
    uint64_t value = 0;
    CUresult status = cuPointerGetAttribute(&value, (CUpointer_attribute)attributes[v / 3],
                                            (CUdeviceptr)pick(v, {o.device, o.pinned, o.heap}));
    return value_or(status, attributes[v / 3] == 7 || value > 3 ? 4 : value);
}

SINGLE(host_pointer, 6) {
    void *mapped;
    unsigned flags;
    char *host = pick(v, {o.pinned, o.heap, o.device});
    return v < 3 ? cudaHostGetDevicePointer(&mapped, host, 0)
                 : value_or(cudaHostGetFlags(&flags, host), flags);
}

SINGLE(array, 12) {
    const cudaChannelFormatKind real = cudaChannelFormatKindFloat;
    cudaChannelFormatDesc format = v == 1   ? cudaChannelFormatDesc{32, 32, 32, 0, real}
                                   : v == 2 ? cudaChannelFormatDesc{8, 0, 0, 0, real}
                                            : cudaChannelFormatDesc{32, 0, 0, 0, real};
    cudaExtent extent = pick<cudaExtent>(v, {{8, 8, 8},
                                             {8},
                                             {8},
                                             {0},
                                             {8, 0, 8},
                                             {8, 0, 8},
                                             {8, 8, 6},
                                             {8, 4, 6},
                                             {8, 8, 5},
                                             {8, 8},
                                             {1 << 20, 2},
                                             {1 << 20, 2, 2}});
    unsigned flags = v == 5 || v == 9 ? cudaArrayLayered : v >= 6 && v <= 8 ? cudaArrayCubemap : 0;
    cudaArray_t array;
    cudaError_t status = cudaMalloc3DArray(&array, &format, extent, flags);
    return status ? status : cudaFreeArray(array);
}

SINGLE(array_copy, 4) {
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    MUST(cudaMallocArray(&array, &format, 8, 8));
    cudaError_t status = cudaMemcpy2DToArray(array, pick(v, {0, 4, 0, 0}), v == 2, o.heap, 32, 32,
                                             8, v == 3 ? TO_HOST : TO_DEVICE);
    MUST(cudaFreeArray(array));
    return status;
}

SINGLE(null_resource, 3) {
    return v == 0   ? cudaFreeArray(NULL)
           : v == 1 ? cudaDestroyTextureObject(0)
                    : cudaDestroySurfaceObject(0);
}

SINGLE(texture, 9) {
    cudaResourceDesc memory = {v < 3 ? cudaResourceTypeLinear : cudaResourceTypePitch2D};
    cudaChannelFormatDesc format = v < 6    ? cudaCreateChannelDesc<float>()
                                   : v == 8 ? cudaCreateChannelDesc<float>()
                                            : cudaCreateChannelDesc<int>();
    if (v < 3)
        memory.res.linear = {o.device + 4 * (v == 1), format, v == 2 ? 0U : 400U};
    else
        memory.res.pitch2D = {o.device, format, 8, 8, pick<size_t>(v - 3, {64, 36, 0, 64, 64, 64})};
    cudaTextureDesc sampler = {};
    sampler.filterMode = v == 6 ? cudaFilterModeLinear : cudaFilterModePoint;
    sampler.readMode = v >= 7 ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    cudaTextureObject_t texture;
    cudaError_t status = cudaCreateTextureObject(&texture, &memory, &sampler, NULL);
    return status ? status : cudaDestroyTextureObject(texture);
}

SINGLE(surface, 2) {
    cudaResourceDesc memory = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaSurfaceObject_t surface;
    MUST(cudaMallocArray(&memory.res.array.array, &format, 8, 8, v * cudaArraySurfaceLoadStore));
    cudaError_t status = cudaCreateSurfaceObject(&surface, &memory);
    REQUIRE((status || !cudaDestroySurfaceObject(surface)) &&
            !cudaFreeArray(memory.res.array.array));
    return status;
}

SINGLE(pool, 6) {
    cudaMemPool_t pool;
    cudaMemPoolProps properties = {v == 1 ? cudaMemAllocationTypeInvalid
                                          : cudaMemAllocationTypePinned};
    properties.location = {v == 3 ? cudaMemLocationTypeHostNuma : cudaMemLocationTypeDevice,
                           v == 2 ? 99 : 0};
    cudaError_t status = v == 4   ? cudaDeviceGetDefaultMemPool(&pool, 0)
                         : v == 5 ? (pool = NULL, cudaSuccess)
                                  : cudaMemPoolCreate(&pool, &properties);
    return status ? -status : cudaMemPoolDestroy(pool);
}

SINGLE(mapping, 9) {
    const size_t granule = 2 << 20;
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory, other;
    CUdeviceptr start, second;
    REQUIRE(!cuMemCreate(&memory, granule, &properties, 0) &&
            !cuMemAddressReserve(&start, 2 * granule, 0, 0, 0) &&
            !cuMemMap(start, granule, 0, memory, 0));
    REQUIRE(v == 0 || !cuMemSetAccess(start, granule, &access, 1));
    CUresult status = v < 2    ? cuMemcpyHtoD(start, o.heap, 8)
                      : v == 2 ? cuMemCreate(&other, 1000, &properties, 0)
                      : v == 3 ? cuMemAddressReserve(&second, 1000, 0, 0, 0)
                      : v == 4 ? cuMemMap(start, granule, 0, memory, 0)
                      : v == 5 ? cuMemSetAccess(start, 2 * granule, &access, 1)
                      : v == 6 ? cuMemAddressFree(start, 2 * granule)
                      : v == 7 ? cuMemAddressFree(start + granule, granule)
                               : cuMemcpyHtoD(start + granule - 4, o.heap, 8);
    REQUIRE(!cuCtxSynchronize());
    cuMemUnmap(start, granule), cuMemRelease(memory), cuMemAddressFree(start, 2 * granule);
    return status;
}

SINGLE(drivers_memory, 5) {
    CUdeviceptr block;
    size_t bytes;
    return v == 0   ? cuMemAlloc(&block, 0)
           : v == 1 ? cuMemFree(0)
           : v == 2 ? cuMemAllocPitch(&block, &bytes, 8, 8, 3)
           : v == 3 ? cuMemGetAddressRange(&block, &bytes, (CUdeviceptr)o.heap)
                    : cuMemsetD32((CUdeviceptr)o.device + 2, 0, 1);
}
