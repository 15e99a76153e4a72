/* Copies and fills. */
#include "entry/cudart/cudart.h"

typedef struct cudaMemcpy3DParms copy_parameters;

static cudaError_t check_direction(enum cudaMemcpyKind kind) {
    return (unsigned)kind <= cudaMemcpyDefault
               ? cudaSuccess
               : rt_reject(cudaErrorInvalidMemcpyDirection, CUW_KIND_WRONG_DIRECTION,
                           "%d is not a direction of a copy", (int)kind);
}

static CUmemorytype side_of(enum cudaMemcpyKind kind, bool is_source) {
    if (kind == cudaMemcpyDefault)
        return CU_MEMORYTYPE_UNIFIED;
    return kind == cudaMemcpyDeviceToDevice ||
                   kind == (is_source ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice)
               ? CU_MEMORYTYPE_DEVICE
               : CU_MEMORYTYPE_HOST;
}

/* Checks the direction of a copy whose source or destination can only be on the device. */
static cudaError_t check_device_end(enum cudaMemcpyKind kind, bool is_source, const char *what) {
    TRY(check_direction(kind));
    return side_of(kind, is_source) != CU_MEMORYTYPE_HOST
               ? cudaSuccess
               : rt_reject(cudaErrorInvalidMemcpyDirection, CUW_KIND_WRONG_DIRECTION,
                           "copy says that its %s is on the host, but that is %s",
                           is_source ? "source" : "destination", what);
}

#define FIELDS_OF_END(given, side, is_source)                                                  \
    .side##XInBytes = (given)->side##Pos.x, .side##Y = (given)->side##Pos.y,                   \
    .side##Z = (given)->side##Pos.z,                                                           \
    .side##MemoryType =                                                                        \
        (given)->side##Array ? CU_MEMORYTYPE_ARRAY : side_of((given)->kind, is_source),        \
    .side##Host = (given)->side##Ptr.ptr, .side##Device = (CUdeviceptr)(given)->side##Ptr.ptr, \
    .side##Array = (CUarray)(given)->side##Array, .side##Pitch = (given)->side##Ptr.pitch,     \
    .side##Height = (given)->side##Ptr.ysize

/* Converts a copy's parameters for the driver, taking the width and the x positions as bytes. */
static cudaError_t describe_in_bytes(const copy_parameters *given, CUDA_MEMCPY3D *copy) {
    TRY(check_direction(given->kind));
    if (given->srcArray)
        TRY(check_device_end(given->kind, true, "a CUDA array"));
    if (given->dstArray)
        TRY(check_device_end(given->kind, false, "a CUDA array"));
    *copy = (CUDA_MEMCPY3D){FIELDS_OF_END(given, src, true), FIELDS_OF_END(given, dst, false),
                            .WidthInBytes = given->extent.width, given->extent.height,
                            given->extent.depth};
    return cudaSuccess;
}

/* If a CUDA array is involved, the width and the array's x position count elements, not bytes. */
cudaError_t rt_describe_copy(const copy_parameters *given, CUDA_MEMCPY3D *copy) {
    size_t element_bytes;
    NEED(given);
    TRY(describe_in_bytes(given, copy));
    if (!copy->srcArray && !copy->dstArray)
        return cudaSuccess;
    TRY(rt_array_element_bytes(copy->srcArray ? copy->srcArray : copy->dstArray, &element_bytes));
    copy->WidthInBytes = cuw_bytes(copy->WidthInBytes, element_bytes);
    copy->srcXInBytes *= copy->srcArray ? element_bytes : 1;
    copy->dstXInBytes *= copy->dstArray ? element_bytes : 1;
    return cudaSuccess;
}

#define HAS_SHORT_PITCH(copy, side)                                                                \
    (!(copy)->side##Array &&                                                                       \
     ((((copy)->Height > 1 || (copy)->Depth > 1) && (copy)->side##Pitch < (copy)->WidthInBytes) || \
      ((copy)->Depth > 1 && (copy)->side##Height < (copy)->Height)))

/* The runtime returns cudaErrorInvalidPitchValue for rows or layers that overlap. */
static cudaError_t copy_status(CUresult status, const CUDA_MEMCPY3D *copy) {
    return status == CUDA_ERROR_INVALID_VALUE &&
                   (HAS_SHORT_PITCH(copy, src) || HAS_SHORT_PITCH(copy, dst))
               ? cudaErrorInvalidPitchValue
               : STATUS(status);
}

static cudaError_t submit(const CUDA_MEMCPY3D *copy, cudaStream_t stream) {
    return copy_status(stream == BLOCKING ? BLOCKING_FORM(cuMemcpy3D_v2)(copy)
                                          : cuMemcpy3DAsync_v2(copy, rt_stream(stream)),
                       copy);
}

cudaError_t rt_copy_bytes(copy_parameters given, cudaStream_t stream) {
    CUDA_MEMCPY3D copy;
    TRY(describe_in_bytes(&given, &copy));
    return submit(&copy, stream);
}

copy_parameters rt_row(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return (copy_parameters){.srcPtr = {(void *)from, bytes, bytes, 1},
                             .dstPtr = {to, bytes, bytes, 1},
                             .extent = {bytes, 1, 1},
                             .kind = kind};
}

PROVIDE(cudaMemcpyAsync)
(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
    CUdeviceptr to = (CUdeviceptr)dst, from = (CUdeviceptr)src;
    CUstream in = rt_stream(stream);
    bool blocks = stream == BLOCKING;
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return STATUS(blocks ? BLOCKING_FORM(cuMemcpyHtoD_v2)(to, src, count)
                             : cuMemcpyHtoDAsync_v2(to, src, count, in));
    case cudaMemcpyDeviceToHost:
        return STATUS(blocks ? BLOCKING_FORM(cuMemcpyDtoH_v2)(dst, from, count)
                             : cuMemcpyDtoHAsync_v2(dst, from, count, in));
    case cudaMemcpyDeviceToDevice:
        return STATUS(blocks ? BLOCKING_FORM(cuMemcpyDtoD_v2)(to, from, count)
                             : cuMemcpyDtoDAsync_v2(to, from, count, in));
    case cudaMemcpyDefault:
        return STATUS(blocks ? BLOCKING_FORM(cuMemcpy)(to, from, count)
                             : cuMemcpyAsync(to, from, count, in));
    default:
        return rt_copy_bytes(rt_row(dst, src, count, kind), stream);
    }
}

PROVIDE(cudaMemcpy)(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    return rt_cudaMemcpyAsync(dst, src, count, kind, BLOCKING);
}

PROVIDE(cudaMemcpyPeerAsync)
(void *dst, int dstDevice, const void *src, int srcDevice, size_t count, cudaStream_t stream) {
    CUcontext to, from;
    TRY(rt_primary_context(dstDevice, &to));
    TRY(rt_primary_context(srcDevice, &from));
    return STATUS(stream == BLOCKING ? BLOCKING_FORM(cuMemcpyPeer)((CUdeviceptr)dst, to,
                                                                   (CUdeviceptr)src, from, count)
                                     : cuMemcpyPeerAsync((CUdeviceptr)dst, to, (CUdeviceptr)src,
                                                         from, count, rt_stream(stream)));
}

PROVIDE(cudaMemcpyPeer)(void *dst, int dstDevice, const void *src, int srcDevice, size_t count) {
    return rt_cudaMemcpyPeerAsync(dst, dstDevice, src, srcDevice, count, BLOCKING);
}

PROVIDE(cudaMemcpy2DAsync)
(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
 enum cudaMemcpyKind kind, cudaStream_t stream) {
    return rt_copy_bytes((copy_parameters){.srcPtr = {(void *)src, spitch, width, height},
                                           .dstPtr = {dst, dpitch, width, height},
                                           .extent = {width, height, 1},
                                           .kind = kind},
                         stream);
}

PROVIDE(cudaMemcpy2D)
(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
 enum cudaMemcpyKind kind) {
    return rt_cudaMemcpy2DAsync(dst, dpitch, src, spitch, width, height, kind, BLOCKING);
}

PROVIDE(cudaMemcpy3DAsync)(const copy_parameters *p, cudaStream_t stream) {
    CUDA_MEMCPY3D copy;
    TRY(rt_describe_copy(p, &copy));
    return submit(&copy, stream);
}

PROVIDE(cudaMemcpy3D)(const copy_parameters *p) {
    return rt_cudaMemcpy3DAsync(p, BLOCKING);
}

/* CUDA_MEMCPY3D_PEER is CUDA_MEMCPY3D with contexts in place of its reserved words. */
PROVIDE(cudaMemcpy3DPeerAsync)(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream) {
    union {
        CUDA_MEMCPY3D plain;
        CUDA_MEMCPY3D_PEER peer;
    } copy;
    NEED(p);
    TRY(rt_describe_copy(&(copy_parameters){p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                            p->dstPos, p->dstPtr, p->extent,
                                            cudaMemcpyDeviceToDevice},
                         &copy.plain));
    TRY(rt_primary_context(p->dstDevice, &copy.peer.dstContext));
    TRY(rt_primary_context(p->srcDevice, &copy.peer.srcContext));
    return copy_status(stream == BLOCKING ? BLOCKING_FORM(cuMemcpy3DPeer)(&copy.peer)
                                          : cuMemcpy3DPeerAsync(&copy.peer, rt_stream(stream)),
                       &copy.plain);
}

PROVIDE(cudaMemcpy3DPeer)(const struct cudaMemcpy3DPeerParms *p) {
    return rt_cudaMemcpy3DPeerAsync(p, BLOCKING);
}

cudaError_t rt_row_to_symbol(copy_parameters *row, const void *symbol, const void *from,
                             size_t bytes, size_t offset, enum cudaMemcpyKind kind) {
    *row = rt_row(NULL, from, bytes, kind);
    TRY(rt_find_in_variable(symbol, bytes ? offset : 0, &row->dstPtr.ptr));
    return check_device_end(kind, false, "a device variable");
}

cudaError_t rt_row_from_symbol(copy_parameters *row, void *to, const void *symbol, size_t bytes,
                               size_t offset, enum cudaMemcpyKind kind) {
    *row = rt_row(to, NULL, bytes, kind);
    TRY(rt_find_in_variable(symbol, bytes ? offset : 0, &row->srcPtr.ptr));
    return check_device_end(kind, true, "a device variable");
}

PROVIDE(cudaMemcpyToSymbolAsync)
(const void *symbol, const void *src, size_t count, size_t offset, enum cudaMemcpyKind kind,
 cudaStream_t stream) {
    copy_parameters row;
    TRY(rt_row_to_symbol(&row, symbol, src, count, offset, kind));
    return rt_cudaMemcpyAsync(row.dstPtr.ptr, src, count, kind, stream);
}

PROVIDE(cudaMemcpyToSymbol)
(const void *symbol, const void *src, size_t count, size_t offset, enum cudaMemcpyKind kind) {
    return rt_cudaMemcpyToSymbolAsync(symbol, src, count, offset, kind, BLOCKING);
}

PROVIDE(cudaMemcpyFromSymbolAsync)
(void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind,
 cudaStream_t stream) {
    copy_parameters row;
    TRY(rt_row_from_symbol(&row, dst, symbol, count, offset, kind));
    return rt_cudaMemcpyAsync(dst, row.srcPtr.ptr, count, kind, stream);
}

PROVIDE(cudaMemcpyFromSymbol)
(void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind) {
    return rt_cudaMemcpyFromSymbolAsync(dst, symbol, count, offset, kind, BLOCKING);
}

PROVIDE(cudaMemsetAsync)(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return STATUS(
        stream == BLOCKING
            ? BLOCKING_FORM(cuMemsetD8_v2)((CUdeviceptr)devPtr, (uint8_t)value, count)
            : cuMemsetD8Async((CUdeviceptr)devPtr, (uint8_t)value, count, rt_stream(stream)));
}

PROVIDE(cudaMemset)(void *devPtr, int value, size_t count) {
    return rt_cudaMemsetAsync(devPtr, value, count, BLOCKING);
}

PROVIDE(cudaMemset2DAsync)
(void *devPtr, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
    CUdeviceptr to = (CUdeviceptr)devPtr;
    return STATUS(
        stream == BLOCKING
            ? BLOCKING_FORM(cuMemsetD2D8_v2)(to, pitch, (uint8_t)value, width, height)
            : cuMemsetD2D8Async(to, pitch, (uint8_t)value, width, height, rt_stream(stream)));
}

PROVIDE(cudaMemset2D)(void *devPtr, size_t pitch, int value, size_t width, size_t height) {
    return rt_cudaMemset2DAsync(devPtr, pitch, value, width, height, BLOCKING);
}

/* The driver has no 3D fill, so layers with a gap between them take one call each. */
PROVIDE(cudaMemset3DAsync)
(struct cudaPitchedPtr to, int value, struct cudaExtent extent, cudaStream_t stream) {
    if (extent.height == to.ysize)
        return rt_cudaMemset2DAsync(to.ptr, to.pitch, value, extent.width,
                                    cuw_bytes(extent.height, extent.depth), stream);
    for (size_t layer = 0; extent.width && extent.height && layer < extent.depth; layer++)
        TRY(rt_cudaMemset2DAsync((void *)((uintptr_t)to.ptr + layer * to.ysize * to.pitch),
                                 to.pitch, value, extent.width, extent.height, stream));
    return cudaSuccess;
}

PROVIDE(cudaMemset3D)(struct cudaPitchedPtr to, int value, struct cudaExtent extent) {
    return rt_cudaMemset3DAsync(to, value, extent, BLOCKING);
}
