/* Allocation, release and questions about pointers. */
#include "entry/sim/driver/driver.h"
#include <string.h>

/* Unlike the runtime, the driver refuses an empty block of device memory. */
#define UNLESS_EMPTY(bytes, allocation) ((bytes) ? (allocation) : cudaErrorInvalidValue)

PROVIDED CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    return TRANSLATE(UNLESS_EMPTY(bytesize, cudaMalloc((void **)dptr, bytesize)));
}

PROVIDED CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes,
                                  size_t Height, unsigned ElementSizeBytes) {
    return TRANSLATE(UNLESS_EMPTY(WidthInBytes && Height,
                                  cudaMallocPitch((void **)dptr, pPitch, WidthInBytes, Height)));
}

PROVIDED CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags) {
    return TRANSLATE(UNLESS_EMPTY(bytesize, cudaMallocManaged((void **)dptr, bytesize, flags)));
}

PROVIDED CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    return TRANSLATE(cudaMallocAsync((void **)dptr, bytesize, hStream));
}

PROVIDED CUresult cuMemAllocHost(void **pp, size_t bytesize) {
    return TRANSLATE(cudaMallocHost(pp, bytesize));
}

PROVIDED CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    return TRANSLATE(cudaHostAlloc(pp, bytesize, Flags));
}

PROVIDED CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags) {
    return TRANSLATE(cudaHostRegister(p, bytesize, Flags));
}

PROVIDED CUresult cuMemFree(CUdeviceptr dptr) {
    return TRANSLATE(cudaFree((void *)dptr));
}

PROVIDED CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    return TRANSLATE(cudaFreeAsync((void *)dptr, hStream));
}

PROVIDED CUresult cuMemFreeHost(void *p) {
    return TRANSLATE(cudaFreeHost(p));
}

PROVIDED CUresult cuMemHostUnregister(void *p) {
    return TRANSLATE(cudaHostUnregister(p));
}

PROVIDED CUresult cuMemGetInfo(size_t *free, size_t *total) {
    return TRANSLATE(cudaMemGetInfo(free, total));
}

PROVIDED CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags) {
    return TRANSLATE(cudaHostGetDevicePointer((void **)pdptr, p, Flags));
}

PROVIDED CUresult cuMemHostGetFlags(unsigned *pFlags, void *p) {
    return TRANSLATE(cudaHostGetFlags(pFlags, p));
}

static cudaError_t get_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    cuw_block block = cuw_sim_block_at((void *)address);
    if (block.space == CUW_SPACE_PAGEABLE)
        return cudaErrorSymbolNotFound; /* the driver's "not found" */
    if (base)
        *base = block.base;
    if (bytes)
        *bytes = block.bytes;
    return cudaSuccess;
}

PROVIDED CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    return TRANSLATE(get_range(pbase, psize, dptr));
}

static cudaError_t give_number(void *into, int value) {
    *(int *)into = value;
    return cudaSuccess;
}

static cudaError_t give_word(void *into, uint64_t value) {
    memcpy(into, &value, sizeof value);
    return cudaSuccess;
}

/* Memory that is not CUDA's has an empty block, and gets the defaults. */
static cudaError_t describe(const cuw_block *block, CUdeviceptr address, CUpointer_attribute what,
                            void *into) {
    bool known = block->space != CUW_SPACE_PAGEABLE;
    int type = block->space == CUW_SPACE_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    switch (what) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return give_word(into, known ? (uintptr_t)sim_context_of(block->device) : 0);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give_number(into, known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return give_word(into, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return give_word(into, block->space == CUW_SPACE_DEVICE ? 0 : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return give_word(into, block->serial);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return give_number(into, block->space == CUW_SPACE_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return give_number(into, block->device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return give_word(into, block->base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return give_word(into, block->bytes);
    default:
        return cuw_sim_unsupported("this attribute of a pointer");
    }
}

static cudaError_t get_attribute(void *into, CUpointer_attribute what, CUdeviceptr address) {
    cuw_block block = cuw_sim_block_at((void *)address);
    if (!into || block.space == CUW_SPACE_PAGEABLE ||
        (what == CU_POINTER_ATTRIBUTE_HOST_POINTER && block.space == CUW_SPACE_DEVICE))
        return cudaErrorInvalidValue;
    return describe(&block, address, what, into);
}

static cudaError_t get_attributes(unsigned count, const CUpointer_attribute *what, void **into,
                                  CUdeviceptr address) {
    if (!what || !into)
        return cudaErrorInvalidValue;
    cuw_block block = cuw_sim_block_at((void *)address);
    cudaError_t error = cudaSuccess;
    for (unsigned i = 0; i < count && !error; i++)
        error = describe(&block, address, what[i], into[i]);
    return error;
}

PROVIDED CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute,
                                        CUdeviceptr ptr) {
    return TRANSLATE(get_attribute(data, attribute, ptr));
}

PROVIDED CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                         void **data, CUdeviceptr ptr) {
    return TRANSLATE(get_attributes(numAttributes, attributes, data, ptr));
}
