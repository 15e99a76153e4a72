/* The two pretended devices. They have an H100's limits. */
#include "base/options.h"
#include "device/sim/heap.h"
#include "device/sim/queues.h"
#include "device/sim/transfer.h"
#include "entry/sim/sim.h"
#include "ops/capacity.h"
#include "ops/reset.h"
#include "ptx/execute/execute.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The attributes that are also properties: attribute, field, value. */
#define LIMITS(X)                                                                         \
    X(MaxThreadsPerBlock, maxThreadsPerBlock, SIM_BLOCK_THREADS)                          \
    X(MaxBlockDimX, maxThreadsDim[0], SIM_BLOCK_THREADS)                                  \
    X(MaxBlockDimY, maxThreadsDim[1], SIM_BLOCK_THREADS)                                  \
    X(MaxBlockDimZ, maxThreadsDim[2], SIM_BLOCK_DEPTH)                                    \
    X(MaxGridDimX, maxGridSize[0], INT32_MAX)                                             \
    X(MaxGridDimY, maxGridSize[1], SIM_GRID_HEIGHT)                                       \
    X(MaxGridDimZ, maxGridSize[2], SIM_GRID_HEIGHT)                                       \
    X(MaxSharedMemoryPerBlock, sharedMemPerBlock, SIM_SHARED_BYTES)                       \
    X(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin, SIM_SHARED_BYTES_ON_REQUEST)  \
    X(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor, 228 << 10)            \
    X(TotalConstantMemory, totalConstMem, 64 << 10)                                       \
    X(WarpSize, warpSize, 32)                                                             \
    X(MaxPitch, memPitch, INT32_MAX)                                                      \
    X(MaxRegistersPerBlock, regsPerBlock, 65536)                                          \
    X(MaxRegistersPerMultiprocessor, regsPerMultiprocessor, 65536)                        \
    X(TextureAlignment, textureAlignment, 512)                                            \
    X(TexturePitchAlignment, texturePitchAlignment, 32)                                   \
    X(ReservedSharedMemoryPerBlock, reservedSharedMemPerBlock, CUW_RESERVED_SHARED_BYTES) \
    X(MultiProcessorCount, multiProcessorCount, SIM_PROCESSORS)                           \
    X(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor, 2048)                     \
    X(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor, 32)                         \
    X(L2CacheSize, l2CacheSize, 50 << 20)                                                 \
    X(GlobalMemoryBusWidth, memoryBusWidth, 5120)                                         \
    X(ComputeCapabilityMajor, major, SIM_ARCHITECTURE / 10)                               \
    X(AsyncEngineCount, asyncEngineCount, 3)                                              \
    X(CanMapHostMemory, canMapHostMemory, 1)                                              \
    X(ConcurrentKernels, concurrentKernels, 1)                                            \
    X(UnifiedAddressing, unifiedAddressing, 1)                                            \
    X(ManagedMemory, managedMemory, 1)                                                    \
    X(ConcurrentManagedAccess, concurrentManagedAccess, 1)                                \
    X(StreamPrioritiesSupported, streamPrioritiesSupported, 1)                            \
    X(CooperativeLaunch, cooperativeLaunch, 1)                                            \
    X(HostRegisterSupported, hostRegisterSupported, 1)                                    \
    X(MemoryPoolsSupported, memoryPoolsSupported, 1)

static cudaError_t check_device(int device) {
    int count = 0;
    cudaGetDeviceCount(&count);
    return sim_answer(device >= 0 && device < count ? cudaSuccess : cudaErrorInvalidDevice);
}

PROVIDED cudaError_t cudaGetDeviceCount(int *count) {
    SIM_BEGIN(call);
    call.result = count ? cuw_device->device_count(count) : CUW_RESULT_INVALID_VALUE;
    return sim_end(&call);
}

PROVIDED cudaError_t cudaGetDevice(int *device) {
    SIM_BEGIN(call);
    call.result = device ? cuw_device->get_device(device) : CUW_RESULT_INVALID_VALUE;
    return sim_end(&call);
}

PROVIDED cudaError_t cudaSetDevice(int device) {
    SIM_BEGIN(call);
    call.result = cuw_device->set_device(device);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags) {
    cudaError_t error = check_device(device);
    if (!error && flags & cudaInitDeviceFlagsAreValid)
        cuw_sim_device_flags[device] = deviceFlags;
    return error;
}

PROVIDED cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop) {
    *device = 0;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaDeviceReset(void) {
    SIM_BEGIN(call);
    cuw_check_reset(&call, NULL);
    return sim_end(&call);
}

static cuw_result ask_for_memory(const void *answers) {
    size_t *bytes = (size_t *)answers;
    return cuw_device->memory_info(&bytes[0], &bytes[1]);
}

PROVIDED cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    size_t bytes[2] = {0, 0};
    SIM_BEGIN(call);
    cuw_check_memory_info(&call, &(cuw_real_call){ask_for_memory, bytes}, free ? &bytes[0] : NULL,
                          &bytes[1]);
    if (free)
        *free = bytes[0];
    if (total)
        *total = bytes[1];
    return sim_end(&call);
}

PROVIDED cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    cudaError_t error = prop ? check_device(device) : sim_answer(cudaErrorInvalidValue);
    if (error || !prop)
        return error;
    *prop = (struct cudaDeviceProp){.name = "cuwarden dry run (kernels do not run)",
                                    .uuid = {{(char)(1 + device)}},
                                    .totalGlobalMem = cuw_options.host_capacity,
                                    .pciBusID = device};
    if (cuw_options.cpu)
        strcpy(prop->name, "cuwarden (kernels run on the CPU)");
    cuw_capacity_shrink(&prop->totalGlobalMem);
#define SET(attribute, field, value) prop->field = (value);
    LIMITS(SET)
    return cudaSuccess;
}

PROVIDED cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
#define ENTRY(attribute, field, value) [cudaDevAttr##attribute] = (value),
    static const int values[] = {
        [cudaDevAttrClockRate] = 1980000, [cudaDevAttrMemoryClockRate] = 2619000, LIMITS(ENTRY)};
    if (!value)
        return sim_answer(cudaErrorInvalidValue);
    *value = (size_t)attr < CUW_COUNT(values) ? values[attr] : 0;
    return check_device(device);
}

PROVIDED cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device) {
    if (len <= 0)
        return sim_answer(cudaErrorInvalidValue);
    cuw_text text = cuw_text_over(pciBusId, (size_t)len);
    cuw_text_add(&text, "0000:%02x:00.0", (unsigned)device);
    return check_device(device);
}

/* The forms are bus:device.function and domain:bus:device, with or without the other end. */
PROVIDED cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *pciBusId) {
    const char *colon = pciBusId ? strchr(pciBusId, ':') : NULL;
    if (!device || !colon)
        return sim_answer(cudaErrorInvalidValue);
    *device = (int)strtol(strchr(colon + 1, ':') ? colon + 1 : pciBusId, NULL, 16);
    return check_device(*device);
}

PROVIDED cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice) {
    *canAccessPeer = device != peerDevice;
    return check_device(device) ? cudaErrorInvalidDevice : check_device(peerDevice);
}

PROVIDED cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attr,
                                               int srcDevice, int dstDevice) {
    if (!value)
        return sim_answer(cudaErrorInvalidValue);
    if (srcDevice == dstDevice || check_device(srcDevice) || check_device(dstDevice))
        return sim_answer(cudaErrorInvalidDevice);
    *value = attr == cudaDevP2PAttrAccessSupported || attr == cudaDevP2PAttrNativeAtomicSupported;
    return cudaSuccess;
}

PROVIDED cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
    return check_device(peerDevice);
}

PROVIDED cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
    return check_device(peerDevice);
}

PROVIDED cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

PROVIDED cudaError_t cudaDriverGetVersion(int *driverVersion) {
    return cudaRuntimeGetVersion(driverVersion);
}

/* Most settings have no effect, but read back as they were set. */
static atomic_uint cache_configuration;
static atomic_size_t limits[] = {1024, 8 << 20, 8 << 20, 2, 2048, 64, 0};

PROVIDED cudaError_t cudaSetDeviceFlags(unsigned flags) {
    cuw_sim_device_flags[cuw_sim_device] = flags;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    *flags = cuw_sim_device_flags[cuw_sim_device] | cudaDeviceMapHost;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig) {
    cache_configuration = cacheConfig;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *pCacheConfig) {
    *pCacheConfig = (enum cudaFuncCache)cache_configuration;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    if (limit >= CUW_COUNT(limits))
        return sim_answer(cudaErrorInvalidValue);
    limits[limit] = value;
    cuw_sim_heap_limit = limits[cudaLimitMallocHeapSize];
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit) {
    if (limit >= CUW_COUNT(limits))
        return sim_answer(cudaErrorInvalidValue);
    *pValue = limits[limit];
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = 0;
    return sim_answer(cudaSuccess);
}

/* All pools draw on the device's memory, so a pool is no more than its release threshold. */
struct CUmemPoolHandle_st {
    _Atomic uint64_t release_threshold;
};
static struct CUmemPoolHandle_st pool;

PROVIDED cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device) {
    *memPool = &pool;
    return check_device(device);
}

PROVIDED cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device) {
    return cudaDeviceGetDefaultMemPool(memPool, device);
}

PROVIDED cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
    return check_device(device);
}

PROVIDED cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool,
                                       const struct cudaMemPoolProps *poolProps) {
    return cudaDeviceGetDefaultMemPool(memPool, poolProps->location.id);
}

PROVIDED cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool,
                                          const struct cudaMemAccessDesc *descList, size_t count) {
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr,
                                             void *value) {
    if (attr == cudaMemPoolAttrReleaseThreshold)
        pool.release_threshold = *(uint64_t *)value;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr,
                                             void *value) {
    if (attr < cudaMemPoolAttrReleaseThreshold)
        *(int *)value = 1;
    else
        *(uint64_t *)value = attr == cudaMemPoolAttrReleaseThreshold ? pool.release_threshold : 0;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaProfilerStart(void), cudaProfilerStop(void);

cudaError_t cudaProfilerStart(void) {
    return cudaSuccess;
}

cudaError_t cudaProfilerStop(void) {
    return cudaSuccess;
}
