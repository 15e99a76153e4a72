/* Allocation, release and questions about pointers. */
#include "entry/sim/advice.h"
#include "entry/sim/captures.h"
#include "entry/sim/work.h"
#include "ops/allocate.h"
#include "ops/appearance.h"
#include "ops/free.h"
#include "ops/lookup.h"

static cudaError_t allocate(const char *name, void **ptr, const cuw_allocation_arguments *request) {
    if (!request->memory.ordered && !request->memory.registered && sim_capture_check_unsafe())
        return cudaErrorStreamCaptureUnsupported;
    SIM_BEGIN(call);
    call.name = name;
    if (ptr)
        *ptr = cuw_check_allocate(&call, request);
    else
        cuw_call_reject(&call, CUW_KIND_NULL_POINTER, "%s was given null for its result", name);
    return sim_end(&call);
}

static cudaError_t allocate_plain(const char *name, void **ptr, size_t bytes, cuw_space space,
                                  unsigned flags) {
    return allocate(name, ptr,
                    &(cuw_allocation_arguments){.memory = {.space = space, .cuda_flags = flags},
                                                .bytes = bytes});
}

PROVIDED cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return allocate_plain(__func__, devPtr, size, CUW_SPACE_DEVICE, 0);
}

PROVIDED cudaError_t cudaMallocHost(void **ptr, size_t size) {
    return allocate_plain(__func__, ptr, size, CUW_SPACE_PINNED, 0);
}

PROVIDED cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
    return allocate_plain(__func__, pHost, size, CUW_SPACE_PINNED, flags);
}

PROVIDED cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
    return allocate_plain(__func__, devPtr, size, CUW_SPACE_MANAGED, flags);
}

PROVIDED cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
    cuw_allocation_arguments request = {.memory = {CUW_SPACE_DEVICE}};
    size_t rounded = cuw_allocation_rows(&request, width, height);
    if (pitch)
        *pitch = rounded;
    return allocate(__func__, pitch ? devPtr : NULL, &request);
}

PROVIDED cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent) {
    *pitchedDevPtr = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width,
                           cuw_bytes(extent.height, extent.depth));
}

PROVIDED cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
    cuw_memory memory = {.space = CUW_SPACE_DEVICE, .ordered = true, .stream = sim_stream(hStream)};
    if (devPtr && size && sim_is_captured(memory.stream))
        return sim_capture(memory.stream,
                           sim_work_allocation(devPtr, size, sim_stream_device(memory.stream)));
    return allocate("cudaMallocAsync", devPtr,
                    &(cuw_allocation_arguments){.memory = memory, .bytes = size});
}

PROVIDED cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                             cudaStream_t stream) {
    return cudaMallocAsync(ptr, size, stream);
}

PROVIDED cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags) {
    cuw_memory memory = {.space = CUW_SPACE_PINNED, .registered = true, .cuda_flags = flags};
    return allocate(__func__, &ptr,
                    &(cuw_allocation_arguments){.memory = memory, .bytes = size, .host = ptr});
}

static cudaError_t release_from_graph(sim_graph_block *block, cuw_stream stream) {
    cudaError_t error = sim_graph_block_free(block, stream);
    sim_graph_block_release(block);
    return error;
}

static cudaError_t release(const char *name, void *ptr, cuw_release how, cudaStream_t stream) {
    bool ordered = how == CUW_RELEASE_ASYNC;
    if (ptr && ordered && sim_is_captured(sim_stream(stream)))
        return sim_capture(sim_stream(stream), sim_work_free(ptr));
    if (ptr && !ordered && how != CUW_RELEASE_UNREGISTER && sim_capture_check_unsafe())
        return cudaErrorStreamCaptureUnsupported;
    sim_graph_block *block =
        ordered || how == CUW_RELEASE_DEVICE ? sim_graph_block_find(ptr) : NULL;
    if (block)
        return release_from_graph(block, ordered ? sim_stream(stream) : NULL);
    SIM_BEGIN(call);
    call.name = name;
    cuw_check_free(&call,
                   &(cuw_free_arguments){.ptr = ptr, .how = how, .stream = sim_stream(stream)});
    return sim_end(&call);
}

PROVIDED cudaError_t cudaFree(void *devPtr) {
    return release(__func__, devPtr, CUW_RELEASE_DEVICE, NULL);
}

PROVIDED cudaError_t cudaFreeHost(void *ptr) {
    return release(__func__, ptr, CUW_RELEASE_HOST, NULL);
}

PROVIDED cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
    return release("cudaFreeAsync", devPtr, CUW_RELEASE_ASYNC, hStream);
}

PROVIDED cudaError_t cudaHostUnregister(void *ptr) {
    return release(__func__, ptr, CUW_RELEASE_UNREGISTER, NULL);
}

cuw_block cuw_sim_block_at(const void *ptr) {
    SIM_BEGIN(call);
    cuw_address_info info = cuw_look_up((uintptr_t)ptr, 0);
    bool known = info.state != CUW_STATE_UNKNOWN && info.state != CUW_STATE_FREED &&
                 !cuw_check_appearance((uintptr_t)ptr).hidden;
    sim_end(&call);
    return known ? info.block : (cuw_block){.device = cudaInvalidDeviceId};
}

PROVIDED cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                              const void *ptr) {
    cuw_block block = cuw_sim_block_at(ptr);
    *attributes = (struct cudaPointerAttributes){
        .type = (enum cudaMemoryType)block.space,
        .device = block.device,
        .devicePointer = block.space == CUW_SPACE_PAGEABLE ? NULL : (void *)ptr,
        .hostPointer = block.space == CUW_SPACE_DEVICE ? NULL : (void *)ptr};
    return cudaSuccess;
}

PROVIDED cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags) {
    if (cuw_sim_block_at(pHost).space != CUW_SPACE_PINNED)
        return sim_answer(cudaErrorInvalidValue);
    cuw_check_mapped((uintptr_t)pHost);
    *pDevice = pHost;
    return cudaSuccess;
}

PROVIDED cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost) {
    cuw_block block = cuw_sim_block_at(pHost);
    *pFlags = block.cuda_flags | cudaHostAllocMapped;
    return sim_answer(block.space == CUW_SPACE_PINNED ? cudaSuccess : cudaErrorInvalidValue);
}

PROVIDED cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
    size_t bytes;
    SIM_BEGIN(call);
    *devPtr = sim_symbol(&call, symbol, &bytes);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    SIM_BEGIN(call);
    sim_symbol(&call, symbol, size);
    return sim_end(&call);
}

static int place_of(struct cudaMemLocation location) {
    return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaMemAdvise)(const void *devPtr, size_t count,
                                                   enum cudaMemoryAdvise advice,
                                                   struct cudaMemLocation location) {
    return sim_advise(devPtr, count, advice, place_of(location));
}

PROVIDED cudaError_t SIM_NEWER_FORM(cudaMemPrefetchAsync)(const void *devPtr, size_t count,
                                                          struct cudaMemLocation location,
                                                          unsigned flags, cudaStream_t stream) {
    return sim_prefetch(devPtr, count, place_of(location));
}

#if CUDART_VERSION < 13000
PROVIDED cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                                   int device) {
    return sim_advise(devPtr, count, advice, device);
}

PROVIDED cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int dstDevice,
                                          cudaStream_t stream) {
    return sim_prefetch(devPtr, count, dstDevice);
}
#endif

PROVIDED cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                              unsigned flags) {
    return sim_answer(cuw_sim_block_at(devPtr).space == CUW_SPACE_MANAGED ? cudaSuccess
                                                                          : cudaErrorInvalidValue);
}
