/* The backend for a GPU. Its runtime is a private static copy, so that nothing here can disturb
 * the program's last error. */
#include "base/process.h"
#include "device/compare.h"
#include "device/cuda/context.h"
#include "device/guard.h"

_Static_assert((int)CUW_SPACE_PINNED == cudaMemoryTypeHost &&
                   (int)CUW_SPACE_DEVICE == cudaMemoryTypeDevice &&
                   (int)CUW_SPACE_MANAGED == cudaMemoryTypeManaged,
               "spaces are CUDA's memory types");
_Static_assert((int)CUW_DEVICE_TO_HOST == cudaMemcpyDeviceToHost &&
                   (int)CUW_INFER == cudaMemcpyDefault,
               "directions are CUDA's kinds");

static _Atomic int devices;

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

/* The runtime's blocking calls would use the legacy stream. So a blocking transfer in the
 * per-thread stream is an asynchronous call followed by a wait. */
static cuw_result transfer(const cuw_transfer *work) {
    bool queue = work->async || work->stream != CUW_STREAM_LEGACY;
    cudaError_t error = work->is_fill ? fill(&work->to.region, work->value, work->stream, queue)
                                      : copy(work, queue);
    if (!error && queue && !work->async)
        error = cudaStreamSynchronize(work->stream);
    return (cuw_result)error;
}

static bool allocation_syncs_memops(uintptr_t address) {
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_SYNC_MEMOPS;
    unsigned syncs = 0;
    void *into = &syncs;
    return address && !cuw_driver.cuPointerGetAttributes(1, &which, &into, address) && syncs;
}

static bool syncs_memops(uintptr_t to, uintptr_t from) {
    unsigned flags = 0;
    cuw_driver.cuCtxGetFlags(&flags);
    return flags & CU_CTX_SYNC_MEMOPS || allocation_syncs_memops(to) ||
           allocation_syncs_memops(from);
}

static bool shares_page_tables(void) {
    int shares = 0;
    for (int device = 0; !shares && device < devices; device++)
        cuw_driver.cuDeviceGetAttribute(
            &shares, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, device);
    return shares;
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

/* The runtime looks for the driver even to name a status. cuw_inside keeps the hooks from mistaking
 * those calls for the program's. */
static const char *ask_runtime(const char *(*ask)(cudaError_t), cuw_result result) {
    cuw_inside++;
    const char *answer = ask((cudaError_t)result);
    cuw_inside--;
    return answer;
}

const char *cuw_cuda_error_name(cuw_result result) {
    return ask_runtime(cudaGetErrorName, result);
}

const char *cuw_cuda_error_text(cuw_result result) {
    return ask_runtime(cudaGetErrorString, result);
}

const cuw_backend *cuw_cuda_backend(const char **why) {
    static const cuw_backend backend = {
        .name = "cuda",
        .is_gpu = true,
        .guard = &cuw_cuda_guard,
        .compare = &cuw_cuda_compare,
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

        .query = query,
        .identify = cuw_context_identify,
        .transfer = transfer,
        .syncs_memops = syncs_memops,
        .shares_page_tables = shares_page_tables,
        .stream_create = stream_create,
        .stream_destroy = stream_destroy,
        .stream_synchronize = stream_synchronize,
        .stream_flags = stream_flags,
        .stream_capturing = stream_capturing,
        .describe = cuw_cuda_error_text,
    };
    int count = 0;
    *why = "no CUDA 12 or later driver was found";
    if (!cuw_driver_load())
        return NULL;
    cudaError_t error = cudaGetDeviceCount(&count);
    devices = count;
    *why = cudaGetErrorString(error);
    return error ? NULL : &backend;
}
