/* The calls that query a pointer's attributes. */
#include "driver/memory/memory.h"

cuw_allocation sim_allocation_at(uintptr_t address) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    cuw_allocation copy = found ? *found : (cuw_allocation){.attributes.device = CU_DEVICE_INVALID};
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return copy;
}

PROVIDE(cuMemGetAddressRange_v2)(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    cuw_attributes found = sim_allocation_at(dptr).attributes;
    if (!found.base)
        return CUDA_ERROR_NOT_FOUND;
    GIVE(pbase, found.base);
    GIVE(psize, found.bytes);
    return CUDA_SUCCESS;
}

PROVIDE(cuMemHostGetDevicePointer_v2)(CUdeviceptr *pdptr, void *p, unsigned Flags) {
    NEED(pdptr && !Flags && sim_allocation_at((uintptr_t)p).attributes.space == CUW_SPACE_PINNED);
    *pdptr = (CUdeviceptr)p;
    return CUDA_SUCCESS;
}

PROVIDE(cuMemHostGetFlags)(unsigned *pFlags, void *p) {
    cuw_memory found = sim_allocation_at((uintptr_t)p).memory;
    NEED(pFlags && found.space == CUW_SPACE_PINNED);
    *pFlags = found.cuda_flags | CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}

static CUresult give_number(void *into, int value) {
    memcpy(into, &value, sizeof value);
    return CUDA_SUCCESS;
}

static CUresult give_word(void *into, uint64_t value) {
    memcpy(into, &value, sizeof value);
    return CUDA_SUCCESS;
}

/* Stream-ordered and mapped memory belong to no context. */
static CUresult give_context(const cuw_allocation *found, CUcontext *into) {
    bool has_context = found->attributes.base && !found->memory.ordered;
    return sim_context_handle(has_context ? cuw_sim_context_numbered(found->context) : NULL, into);
}

/* Writes the value of one attribute. Memory that CUDA does not know gets default values. */
static CUresult describe(const cuw_allocation *found, CUdeviceptr address, CUpointer_attribute what,
                         void *into) {
    cuw_space space = found->attributes.space;
    bool is_known = space != CUW_SPACE_PAGEABLE;
    int type = space == CUW_SPACE_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    NEED(into);
    switch (what) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return give_context(found, into);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give_number(into, is_known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return give_word(into, is_known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return give_word(into, space == CUW_SPACE_DEVICE ? 0 : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return give_word(into, found->attributes.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return give_number(into, space == CUW_SPACE_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return give_number(into, found->attributes.device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return give_word(into, found->attributes.base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return give_word(into, found->attributes.bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return give_number(into, is_known);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return give_number(into, is_known ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return give_word(into, found->pool ? found->pool->handle : 0);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return give_number(into, space == CUW_SPACE_DEVICE && !found->memory.ordered);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        return give_number(into, 0);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

PROVIDE(cuPointerGetAttribute)(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    cuw_allocation found = sim_allocation_at(ptr);
    NEED(found.attributes.base && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                                   found.attributes.space != CUW_SPACE_DEVICE));
    return describe(&found, ptr, attribute, data);
}

PROVIDE(cuPointerGetAttributes)
(unsigned numAttributes, CUpointer_attribute *attributes, void **data, CUdeviceptr ptr) {
    cuw_allocation found = sim_allocation_at(ptr);
    NEED(attributes && data);
    for (unsigned i = 0; i < numAttributes; i++)
        TRY(describe(&found, ptr, attributes[i], data[i]));
    return CUDA_SUCCESS;
}
