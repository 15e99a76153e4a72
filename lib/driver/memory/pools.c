/* Memory pools, and the stream-ordered calls that use them. A simulated pool caches no freed
 * memory. */
#include "driver/graphs/blocks.h"
#include "driver/graphs/captures.h"
#include "driver/memory/memory.h"

/* A pool is never freed, since its blocks may outlive its handle. */
typedef struct {
    cuw_sim_object object;
    cuw_sim_pool blocks;
    int device; /* The device, or -1 for the host. */
    bool is_default;
    size_t most_bytes; /* The maximum size, or 0 for no limit. */
    uint64_t release_threshold;
    bool forbids[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]; /* Whether each reuse policy is turned off. */
} pool;

static pool *create_pool(int device) {
    pool *made = sim_object_create(sizeof *made, CUW_SIM_POOL, NULL);
    if (made) {
        made->device = device;
        made->blocks.handle = made->object.handle;
        made->blocks.users = device < 0 ? 0 : 1U << device;
    }
    return made;
}

PROVIDE(cuDeviceGetDefaultMemPool)(CUmemoryPool *pool_out, CUdevice dev) {
    static pool *defaults[CUW_SIM_MOST_DEVICES];
    TRY(sim_check_device(dev));
    NEED(pool_out);
    if (!defaults[dev] && !(defaults[dev] = create_pool(dev)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    defaults[dev]->is_default = true;
    *pool_out = sim_handle(defaults[dev]);
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGetMemPool)(CUmemoryPool *pool_out, CUdevice dev) {
    TRY(sim_cuDeviceGetDefaultMemPool(pool_out, dev));
    if (cuw_sim_devices[dev].pool)
        *pool_out = (CUmemoryPool)cuw_sim_devices[dev].pool;
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceSetMemPool)(CUdevice dev, CUmemoryPool handle) {
    const pool *found;
    TRY(sim_check_device(dev));
    TRY(SIM_FIND(POOL, handle, &found));
    if (found->device != dev)
        return sim_refuse_because(CUDA_ERROR_INVALID_VALUE, "the pool does not lie on device %d",
                                  dev);
    cuw_sim_devices[dev].pool = found->is_default ? 0 : (uintptr_t)handle;
    return CUDA_SUCCESS;
}

PROVIDE(cuMemPoolCreate)(CUmemoryPool *pool_out, const CUmemPoolProps *poolProps) {
    int device;
    NEED(pool_out && poolProps && poolProps->allocType);
    if (poolProps->allocType != CU_MEM_ALLOCATION_TYPE_PINNED)
        return sim_unsupported("pools of managed memory");
    TRY(sim_location_device(poolProps->location, &device));
    pool *made = create_pool(device);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    made->most_bytes = poolProps->maxSize;
    *pool_out = sim_handle(made);
    return CUDA_SUCCESS;
}

PROVIDE(cuMemPoolDestroy)(CUmemoryPool handle) {
    pool *found;
    TRY(SIM_FIND(POOL, handle, &found));
    NEED(!found->is_default);
    if (found->device >= 0 && cuw_sim_devices[found->device].pool == (uintptr_t)handle)
        cuw_sim_devices[found->device].pool = 0;
    cuw_sim_handles_remove(&found->object);
    cuw_heap_keep(found);
    return CUDA_SUCCESS;
}

PROVIDE(cuMemPoolTrimTo)(CUmemoryPool handle, size_t minBytesToKeep) {
    const pool *found;
    return SIM_FIND(POOL, handle, &found);
}

PROVIDE(cuMemPoolSetAccess)(CUmemoryPool handle, const CUmemAccessDesc *map, size_t count) {
    pool *found;
    TRY(SIM_FIND(POOL, handle, &found));
    uint32_t users = found->blocks.users;
    TRY(sim_access_apply(&users, map, count));
    if (found->device >= 0 && !(users >> found->device & 1))
        return CUDA_ERROR_INVALID_DEVICE;
    found->blocks.users = users;
    return CUDA_SUCCESS;
}

PROVIDE(cuMemPoolGetAccess)
(CUmemAccess_flags *flags, CUmemoryPool memPool, CUmemLocation *location) {
    const pool *found;
    int device;
    TRY(SIM_FIND(POOL, memPool, &found));
    NEED(flags && location);
    TRY(sim_location_device(*location, &device));
    bool may_use = device < 0 ? found->device < 0 : found->blocks.users >> device & 1;
    *flags = may_use ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

static bool is_high_water_mark(CUmemPool_attribute attribute) {
    return attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH ||
           attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH;
}

PROVIDE(cuMemPoolSetAttribute)(CUmemoryPool handle, CUmemPool_attribute attr, void *value) {
    pool *found;
    TRY(SIM_FIND(POOL, handle, &found));
    NEED(value && attr);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        found->forbids[attr] = !*(const int *)value;
    } else if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        found->release_threshold = *(const uint64_t *)value;
    } else {
        NEED(is_high_water_mark(attr) && !*(const uint64_t *)value);
        found->blocks.most_used = found->blocks.used;
    }
    return CUDA_SUCCESS;
}

PROVIDE(cuMemPoolGetAttribute)(CUmemoryPool handle, CUmemPool_attribute attr, void *value) {
    const pool *found;
    TRY(SIM_FIND(POOL, handle, &found));
    NEED(value && attr && attr <= CU_MEMPOOL_ATTR_USED_MEM_HIGH);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(int *)value = !found->forbids[attr];
    else
        *(uint64_t *)value = attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? found->release_threshold
                             : is_high_water_mark(attr)                ? found->blocks.most_used
                                                                       : found->blocks.used;
    return CUDA_SUCCESS;
}

static CUresult allocate_in(pool *from, size_t bytes, CUdeviceptr *address) {
    cuw_memory memory = {from->device < 0 ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE, .ordered = true};
    if (from->most_bytes &&
        cuw_add(from->blocks.used, bytes) > cuw_round_up(from->most_bytes, 32 * CUW_MIB))
        return CUDA_ERROR_OUT_OF_MEMORY;
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_result status = cuw_allocations_add(
        &memory, from->device < 0 ? cuw_sim_device() : from->device, bytes, (void **)address);
    if (!status) {
        cuw_allocations_find(*address, 1)->pool = &from->blocks;
        from->blocks.used += bytes;
        from->blocks.most_used = cuw_max(from->blocks.most_used, from->blocks.used);
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return (CUresult)status;
}

PROVIDE(cuMemAllocFromPoolAsync)
(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool handle, CUstream hStream) {
    pool *found;
    TRY(SIM_FIND(POOL, handle, &found));
    TRY(sim_enter_stream(&hStream));
    NEED(dptr);
    *dptr = 0;
    if (bytesize && sim_is_captured(hStream))
        return sim_capture(hStream,
                           sim_work_allocation(dptr, bytesize, found->device, found->blocks.users));
    return bytesize ? allocate_in(found, bytesize, dptr) : CUDA_SUCCESS;
}

PROVIDE(cuMemAllocAsync)(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    CUmemoryPool current;
    TRY(sim_enter_stream(&hStream));
    TRY(sim_cuDeviceGetMemPool(&current, cuw_sim_device()));
    return sim_cuMemAllocFromPoolAsync(dptr, bytesize, current, hStream);
}

PROVIDE(cuMemFreeAsync)(CUdeviceptr dptr, CUstream hStream) {
    TRY(sim_enter_stream(&hStream));
    if (dptr && sim_is_captured(hStream))
        return sim_capture(hStream, sim_work_free(dptr));
    sim_graph_block *block = sim_graph_block_find(dptr);
    if (block)
        return sim_graph_block_free(block, hStream);
    return (CUresult)cuw_sim_backend.release(
        &(cuw_memory){CUW_SPACE_DEVICE, .ordered = true, .stream = hStream}, (void *)dptr);
}
