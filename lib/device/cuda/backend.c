/* The backend for a GPU. Its runtime is a private static copy, so that nothing here can disturb
 * the program's last error. */
#include "device/cuda/context.h"
#include "device/cuda/fence.h"
#include "device/cuda/scan.h"

_Static_assert((int)CUW_SPACE_PINNED == cudaMemoryTypeHost &&
                   (int)CUW_SPACE_DEVICE == cudaMemoryTypeDevice &&
                   (int)CUW_SPACE_MANAGED == cudaMemoryTypeManaged,
               "spaces are CUDA's memory types");
_Static_assert((int)CUW_DEVICE_TO_HOST == cudaMemcpyDeviceToHost &&
                   (int)CUW_INFER == cudaMemcpyDefault,
               "directions are CUDA's kinds");

static size_t footprint(size_t bytes) {
    if (bytes > CUW_GRANULE / 2)
        return cuw_round_up(bytes, CUW_GRANULE);
    return bytes ? CUW_GRANULE / (CUW_GRANULE / cuw_round_up(bytes, CUW_PACKING)) : 0;
}

static cuw_result device_count(int *count) {
    return (cuw_result)cudaGetDeviceCount(count);
}

static cuw_result get_device(int *device) {
    return cuw_driver.cuCtxGetDevice(device) ? (cuw_result)cudaGetDevice(device) : CUW_RESULT_OK;
}

static cuw_result set_device(int device) {
    return (cuw_result)cudaSetDevice(device);
}

static cuw_result memory_info(size_t *free_bytes, size_t *total_bytes) {
    return (cuw_result)cudaMemGetInfo(free_bytes, total_bytes);
}

static cuw_result synchronize(void) {
    return (cuw_result)cudaDeviceSynchronize();
}

static cuw_result reset(void) {
    return (cuw_result)cudaDeviceReset();
}

static cuw_result acquire(const cuw_memory *memory, size_t bytes, void **ptr) {
    unsigned flags = memory->cuda_flags;
    if (memory->registered)
        return (cuw_result)cudaHostRegister(*ptr, bytes, flags);
    if (memory->ordered)
        return (cuw_result)cudaMallocAsync(ptr, bytes, memory->stream);
    if (memory->space == CUW_SPACE_PINNED)
        return (cuw_result)cudaHostAlloc(ptr, bytes, flags);
    if (memory->space == CUW_SPACE_MANAGED)
        return (cuw_result)cudaMallocManaged(ptr, bytes, flags ? flags : cudaMemAttachGlobal);
    return (cuw_result)cudaMalloc(ptr, bytes);
}

static cuw_result release(const cuw_memory *memory, void *ptr) {
    if (memory->registered)
        return (cuw_result)cudaHostUnregister(ptr);
    if (memory->ordered)
        return (cuw_result)cudaFreeAsync(ptr, memory->stream);
    return (cuw_result)(memory->space == CUW_SPACE_PINNED ? cudaFreeHost(ptr) : cudaFree(ptr));
}

static cuw_result discard(uint32_t context, const cuw_memory *memory, void *ptr) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    CUdeviceptr address = (uintptr_t)ptr;
    if (result) /* a stream-ordered block outlives its context */
        return memory->ordered ? (cuw_result)cuw_driver.cuMemFree(address) : result;
    result =
        (cuw_result)(memory->ordered ? cuw_driver.cuMemFreeAsync(address, visit.context->stream)
                     : memory->space == CUW_SPACE_PINNED ? cuw_driver.cuMemFreeHost(ptr)
                                                         : cuw_driver.cuMemFree(address));
    cuw_context_leave(&visit);
    return result;
}

/* Frees a dummy. cudaDeviceSynchronize would wait as well, but it ruins any capture under way,
 * also one in whose mode a free is allowed. */
static cuw_result wait_like_free(uint32_t context, uintptr_t spent) {
    cuw_visit visit;
    CUdeviceptr dummy = spent;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    if (!dummy)
        result = (cuw_result)cuw_driver.cuMemAlloc(&dummy, 1);
    CUstreamCaptureMode mode = visit.mode;
    cuw_driver.cuThreadExchangeStreamCaptureMode(&mode);
    result = result ? result : (cuw_result)cuw_driver.cuMemFree(dummy);
    cuw_driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (result && dummy)
        cuw_driver.cuMemFree(dummy);
    cuw_context_leave(&visit);
    return result;
}

static cuw_result query(uintptr_t address, cuw_attributes *attributes) {
    struct cudaPointerAttributes found;
    *attributes = (cuw_attributes){0};
    cuw_result result = (cuw_result)cudaPointerGetAttributes(&found, (void *)address);
    if (result || found.type == cudaMemoryTypeUnregistered)
        return result;
    attributes->space = (cuw_space)found.type;
    attributes->device = found.device;
    CUdeviceptr base;
    size_t bytes;
    if (!cuw_driver.cuMemGetAddressRange(&base, &bytes, address) && address - base < bytes) {
        attributes->base = base;
        attributes->bytes = bytes;
    }
    return cuw_context_identify(address, &attributes->id);
}

static cudaError_t fill(const cuw_region *to, int value, cudaStream_t stream, bool async) {
    void *at = (void *)to->start;
    if (to->rows == 1)
        return async ? cudaMemsetAsync(at, value, to->width, stream)
                     : cudaMemset(at, value, to->width);
    return async ? cudaMemset2DAsync(at, to->pitch, value, to->width, to->rows, stream)
                 : cudaMemset2D(at, to->pitch, value, to->width, to->rows);
}

static cudaError_t copy(const cuw_transfer *transfer, bool async) {
    const cuw_region *to = &transfer->to.region, *from = &transfer->from.region;
    void *dst = (void *)to->start, *src = (void *)from->start;
    enum cudaMemcpyKind kind = cudaMemcpyDefault;
    if (transfer->to.side != CUW_SIDE_ANY)
        kind = (enum cudaMemcpyKind)((transfer->to.side == CUW_SIDE_DEVICE) |
                                     (transfer->from.side == CUW_SIDE_DEVICE) << 1);
    if (to->rows == 1)
        return async ? cudaMemcpyAsync(dst, src, to->width, kind, transfer->stream)
                     : cudaMemcpy(dst, src, to->width, kind);
    return async ? cudaMemcpy2DAsync(dst, to->pitch, src, from->pitch, to->width, to->rows, kind,
                                     transfer->stream)
                 : cudaMemcpy2D(dst, to->pitch, src, from->pitch, to->width, to->rows, kind);
}

/* The runtime's blocking calls would use the legacy stream, so the per-thread one queues and
 * waits. */
static cuw_result transfer(const cuw_transfer *work) {
    bool queue = work->async || work->stream != CUW_STREAM_LEGACY;
    cudaError_t error = work->is_fill ? fill(&work->to.region, work->value, work->stream, queue)
                                      : copy(work, queue);
    if (!error && queue && !work->async)
        error = cudaStreamSynchronize(work->stream);
    return (cuw_result)error;
}

static cuw_result peek(uint32_t context, uintptr_t address, void *into, size_t bytes) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    CUresult error =
        cuw_driver.cuMemcpyAsync((uintptr_t)into, address, bytes, visit.context->stream);
    error = error ? error : cuw_driver.cuStreamSynchronize(visit.context->stream);
    cuw_context_leave(&visit);
    return (cuw_result)error;
}

static cuw_result stream_create(cuw_stream *stream, unsigned cuda_flags) {
    return (cuw_result)cudaStreamCreateWithFlags(stream, cuda_flags);
}

static cuw_result stream_destroy(cuw_stream stream) {
    return (cuw_result)cudaStreamDestroy(stream);
}

static cuw_result stream_synchronize(cuw_stream stream) {
    return (cuw_result)cudaStreamSynchronize(stream);
}

static cuw_result stream_flags(cuw_stream stream, unsigned *cuda_flags) {
    return (cuw_result)cuw_driver.cuStreamGetFlags(stream, cuda_flags);
}

static bool stream_capturing(cuw_stream stream) {
    CUstreamCaptureStatus status;
    return stream != CUW_STREAM_LEGACY && !cuw_driver.cuStreamIsCapturing(stream, &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static const char *describe(cuw_result result) {
    return cudaGetErrorString((cudaError_t)result);
}

const cuw_backend *cuw_cuda_backend(const char **why) {
    static const cuw_backend backend = {
        .name = "cuda",
        .runs_kernels = true,
        .granule = CUW_GRANULE,
        .footprint = footprint,
        .device_count = device_count,
        .get_device = get_device,
        .set_device = set_device,
        .memory_info = memory_info,
        .synchronize = synchronize,
        .reset = reset,
        .context = cuw_context_current,
        .context_alive = cuw_context_alive,
        .acquire = acquire,
        .release = release,
        .discard = discard,
        .wait_like_free = wait_like_free,
        .query = query,
        .identify = cuw_context_identify,
        .transfer = transfer,
        .peek = peek,
        .stage = cuw_cuda_stage,
        .scan = cuw_cuda_scan,
        .run_jobs = cuw_cuda_check,
        .queue_check = cuw_cuda_queue_check,
        .queue_quick_check = cuw_cuda_queue_quick_check,
        .collect = cuw_cuda_collect,
        .fence_map = cuw_cuda_fence_map,
        .fence_unmap = cuw_cuda_fence_unmap,
        .fence_release = cuw_cuda_fence_release,
        .stream_create = stream_create,
        .stream_destroy = stream_destroy,
        .stream_synchronize = stream_synchronize,
        .stream_flags = stream_flags,
        .stream_capturing = stream_capturing,
        .describe = describe,
    };
    int count;
    *why = "no CUDA 12 or later driver was found";
    if (!cuw_driver_load())
        return NULL;
    cudaError_t error = cudaGetDeviceCount(&count);
    *why = cudaGetErrorString(error);
    return error ? NULL : &backend;
}
