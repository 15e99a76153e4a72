/* Copies and fills. */

#include "entry/sim/captures.h"
#include "entry/sim/work.h"
#include "ops/array.h"
#include "ops/copy.h"

/* The stream of a blocking call. */
#define BLOCKING ((cudaStream_t)UINTPTR_MAX)

static struct cudaPitchedPtr array_of(const cuw_region *region) {
    return (struct cudaPitchedPtr){(void *)region->start, region->pitch, region->width,
                                   region->pitch ? region->slice / region->pitch : region->rows};
}

static cudaError_t capture_copy(const cuw_transfer *transfer, enum cudaMemcpyKind kind) {
    const cuw_region *to = &transfer->to.region;
    struct cudaMemcpy3DParms copy = {.srcPtr = array_of(&transfer->from.region),
                                     .dstPtr = array_of(to),
                                     .extent = {to->width, to->rows, to->layers},
                                     .kind = kind};
    if (!transfer->async)
        return sim_capture_check_stream(transfer->stream);
    return cuw_region_empty(to) ? cudaSuccess : sim_capture(transfer->stream, sim_work_copy(&copy));
}

/* A node fills one layer. */
static cudaError_t capture_fill(const cuw_transfer *transfer) {
    const cuw_region *to = &transfer->to.region;
    cudaError_t error = cudaSuccess;
    for (size_t layer = 0; layer < to->layers && !cuw_region_empty(to) && !error; layer++) {
        struct cudaMemsetParams fill = {(void *)(to->start + layer * to->slice),
                                        to->pitch,
                                        (uint8_t)transfer->value,
                                        1,
                                        to->width,
                                        to->rows};
        error = sim_capture(transfer->stream, sim_work_fill(&fill));
    }
    return error;
}

static cudaError_t submit_resolved(cuw_call *call, cuw_transfer transfer,
                                   enum cudaMemcpyKind kind) {
    if (!cuw_transfer_direct(&transfer, (int)kind)) {
        cuw_call_reject(call, CUW_KIND_WRONG_DIRECTION, "%d is no direction", (int)kind);
        call->result = cudaErrorInvalidMemcpyDirection;
    } else if (!call->result && sim_is_captured(transfer.stream)) {
        call->result = (cuw_result)(transfer.is_fill ? capture_fill(&transfer)
                                                     : capture_copy(&transfer, kind));
    } else if (!call->result) {
        cuw_check_transfers(call, &transfer, 1, NULL);
    }
    const cuw_region *to = &transfer.to.region, *from = &transfer.from.region;
    if (call->result && (to->pitch < to->width || from->pitch < from->width))
        call->result = cudaErrorInvalidPitchValue;
    return sim_end(call);
}

static cudaError_t submit(cuw_call *call, cuw_transfer transfer, enum cudaMemcpyKind kind,
                          cudaStream_t stream) {
    transfer.async = stream != BLOCKING;
    transfer.stream = sim_stream(transfer.async ? stream : NULL);
    return submit_resolved(call, transfer, kind);
}

static cuw_transfer between(cuw_region to, cuw_region from) {
    return (cuw_transfer){.to = cuw_operand_of(to, CUW_SIDE_ANY),
                          .from = cuw_operand_of(from, CUW_SIDE_ANY)};
}

static cuw_transfer linear(const void *dst, const void *src, size_t bytes) {
    return between(cuw_region_linear((uintptr_t)dst, bytes),
                   cuw_region_linear((uintptr_t)src, bytes));
}

PROVIDED cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count,
                                     enum cudaMemcpyKind kind, cudaStream_t stream) {
    SIM_BEGIN(call);
    return submit(&call, linear(dst, src, count), kind, stream);
}

PROVIDED cudaError_t cudaMemcpy(void *dst, const void *src, size_t count,
                                enum cudaMemcpyKind kind) {
    return cudaMemcpyAsync(dst, src, count, kind, BLOCKING);
}

static cudaError_t between_peers(cuw_transfer transfer, cudaStream_t stream) {
    SIM_BEGIN(call);
    call.name = "cudaMemcpyPeer";
    transfer.peer = true;
    return submit(&call, transfer, cudaMemcpyDeviceToDevice, stream);
}

PROVIDED cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                         size_t count, cudaStream_t stream) {
    return between_peers(linear(dst, src, count), stream);
}

PROVIDED cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice,
                                    size_t count) {
    return between_peers(linear(dst, src, count), BLOCKING);
}

PROVIDED cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                                       size_t width, size_t height, enum cudaMemcpyKind kind,
                                       cudaStream_t stream) {
    SIM_BEGIN(call);
    return submit(&call,
                  between(cuw_region_2d((uintptr_t)dst, dpitch, width, height),
                          cuw_region_2d((uintptr_t)src, spitch, width, height)),
                  kind, stream);
}

PROVIDED cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch,
                                  size_t width, size_t height, enum cudaMemcpyKind kind) {
    return cudaMemcpy2DAsync(dst, dpitch, src, spitch, width, height, kind, BLOCKING);
}

static cuw_region volume(struct cudaPitchedPtr array, struct cudaPos at, struct cudaExtent size) {
    size_t offset = (at.z * array.ysize + at.y) * array.pitch + at.x;
    return cuw_region_3d(array.ptr ? (uintptr_t)array.ptr + offset : 0, array.pitch, array.ysize,
                         size.width, size.height, size.depth);
}

/* Positions count bytes here. */
static cuw_region end_of(cuw_call *call, cudaArray_const_t array, struct cudaPitchedPtr memory,
                         struct cudaPos at, struct cudaExtent size) {
    return array ? cuw_arrays_operand(call, array, (size_t[]){at.x, at.y, at.z},
                                      (size_t[]){size.width, size.height, size.depth})
                       .region
                 : volume(memory, at, size);
}

static cudaError_t copy_bytes(const char *name, struct cudaMemcpy3DParms p, cudaStream_t stream) {
    SIM_BEGIN(call);
    call.name = name;
    return submit(&call,
                  between(end_of(&call, p.dstArray, p.dstPtr, p.dstPos, p.extent),
                          end_of(&call, p.srcArray, p.srcPtr, p.srcPos, p.extent)),
                  p.kind, stream);
}

/* With an array, the width and its position count elements. */
PROVIDED cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream) {
    struct cudaMemcpy3DParms in_bytes = *p;
    cuw_array array;
    if (cuw_arrays_find(p->srcArray ? p->srcArray : p->dstArray, &array)) {
        in_bytes.extent.width = cuw_bytes(p->extent.width, array.element_bytes);
        in_bytes.srcPos.x *= p->srcArray ? array.element_bytes : 1;
        in_bytes.dstPos.x *= p->dstArray ? array.element_bytes : 1;
    }
    return copy_bytes("cudaMemcpy3D", in_bytes, stream);
}

PROVIDED cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset,
                                              const void *src, size_t spitch, size_t width,
                                              size_t height, enum cudaMemcpyKind kind,
                                              cudaStream_t stream) {
    return copy_bytes("cudaMemcpy2DToArray",
                      (struct cudaMemcpy3DParms){.srcPtr = {(void *)src, spitch, width, height},
                                                 .dstArray = dst,
                                                 .dstPos = {wOffset, hOffset},
                                                 .extent = {width, height, 1},
                                                 .kind = kind},
                      stream);
}

PROVIDED cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset,
                                         const void *src, size_t spitch, size_t width,
                                         size_t height, enum cudaMemcpyKind kind) {
    return cudaMemcpy2DToArrayAsync(dst, wOffset, hOffset, src, spitch, width, height, kind,
                                    BLOCKING);
}

PROVIDED cudaError_t cudaMemcpy2DFromArrayAsync(void *dst, size_t dpitch, cudaArray_const_t src,
                                                size_t wOffset, size_t hOffset, size_t width,
                                                size_t height, enum cudaMemcpyKind kind,
                                                cudaStream_t stream) {
    return copy_bytes("cudaMemcpy2DFromArray",
                      (struct cudaMemcpy3DParms){.srcArray = (cudaArray_t)src,
                                                 .srcPos = {wOffset, hOffset},
                                                 .dstPtr = {dst, dpitch, width, height},
                                                 .extent = {width, height, 1},
                                                 .kind = kind},
                      stream);
}

PROVIDED cudaError_t cudaMemcpy2DFromArray(void *dst, size_t dpitch, cudaArray_const_t src,
                                           size_t wOffset, size_t hOffset, size_t width,
                                           size_t height, enum cudaMemcpyKind kind) {
    return cudaMemcpy2DFromArrayAsync(dst, dpitch, src, wOffset, hOffset, width, height, kind,
                                      BLOCKING);
}

PROVIDED cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p) {
    return cudaMemcpy3DAsync(p, BLOCKING);
}

PROVIDED cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p,
                                           cudaStream_t stream) {
    return between_peers(
        between(volume(p->dstPtr, p->dstPos, p->extent), volume(p->srcPtr, p->srcPos, p->extent)),
        stream);
}

PROVIDED cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p) {
    return cudaMemcpy3DPeerAsync(p, BLOCKING);
}

#if CUDART_VERSION >= 13000
static cudaError_t copy_with(void *dst, const void *src, size_t bytes,
                             const struct cudaMemcpyAttributes *attributes, cudaStream_t stream) {
    SIM_BEGIN(call);
    call.name = "cudaMemcpyBatchAsync";
    cuw_transfer transfer = linear(dst, src, bytes);
    transfer.batched = true;
    transfer.source_read_in_call =
        attributes && attributes->srcAccessOrder == cudaMemcpySrcAccessOrderDuringApiCall;
    return submit(&call, transfer, cudaMemcpyDefault, stream);
}

PROVIDED cudaError_t cudaMemcpyBatchAsync(void *const *dsts, const void *const *srcs,
                                          const size_t *sizes, size_t count,
                                          struct cudaMemcpyAttributes *attrs, size_t *attrsIdxs,
                                          size_t numAttrs, cudaStream_t stream) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0, set = 0; i < count && !error; i++) {
        while (set < numAttrs && attrsIdxs[set] <= i)
            set++;
        error = copy_with(dsts[i], srcs[i], sizes[i], set ? &attrs[set - 1] : NULL, stream);
    }
    return error;
}
#endif

#if CUDART_VERSION >= 13020
PROVIDED cudaError_t cudaMemcpyWithAttributesAsync(void *dst, const void *src, size_t size,
                                                   struct cudaMemcpyAttributes *attr,
                                                   cudaStream_t stream) {
    return copy_with(dst, src, size, attr, stream);
}
#endif

PROVIDED cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                             size_t offset, enum cudaMemcpyKind kind,
                                             cudaStream_t stream) {
    SIM_BEGIN(call);
    return submit(&call, linear(sim_within_symbol(&call, symbol, offset), src, count), kind,
                  stream);
}

PROVIDED cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count,
                                        size_t offset, enum cudaMemcpyKind kind) {
    return cudaMemcpyToSymbolAsync(symbol, src, count, offset, kind, BLOCKING);
}

PROVIDED cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count,
                                               size_t offset, enum cudaMemcpyKind kind,
                                               cudaStream_t stream) {
    SIM_BEGIN(call);
    return submit(&call, linear(dst, sim_within_symbol(&call, symbol, offset), count), kind,
                  stream);
}

PROVIDED cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count,
                                          size_t offset, enum cudaMemcpyKind kind) {
    return cudaMemcpyFromSymbolAsync(dst, symbol, count, offset, kind, BLOCKING);
}

static cudaError_t fill(cuw_region region, int value, cudaStream_t stream) {
    SIM_BEGIN(call);
    cuw_transfer transfer = {
        .to = cuw_operand_of(region, CUW_SIDE_DEVICE), .is_fill = true, .value = value};
    return submit(&call, transfer, cudaMemcpyDeviceToDevice, stream);
}

static uint32_t word_of(unsigned value, unsigned bytes) {
    return bytes == 4   ? value
           : bytes == 2 ? (uint16_t)value * 0x10001U
                        : (uint8_t)value * 0x1010101U;
}

cudaError_t cuw_sim_fill(const struct cudaMemsetParams *elements, cuw_stream stream, bool async) {
    if (!sim_fill_is_aligned(elements))
        return sim_answer(cudaErrorInvalidValue);
    if (sim_is_captured(stream))
        return sim_capture(stream, sim_work_fill(elements));
    size_t width = cuw_bytes(elements->width, elements->elementSize);
    cuw_region region =
        cuw_region_2d((uintptr_t)elements->dst, elements->height > 1 ? elements->pitch : width,
                      width, elements->height);
    SIM_BEGIN(call);
    call.name = "fill";
    cuw_transfer transfer = {.to = cuw_operand_of(region, CUW_SIDE_DEVICE),
                             .is_fill = true,
                             .value = (int)word_of(elements->value, elements->elementSize),
                             .fills_words = true,
                             .async = async,
                             .stream = stream};
    return submit_resolved(&call, transfer, cudaMemcpyDeviceToDevice);
}

PROVIDED cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return fill(cuw_region_linear((uintptr_t)devPtr, count), value, stream);
}

PROVIDED cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    return cudaMemsetAsync(devPtr, value, count, BLOCKING);
}

PROVIDED cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width,
                                       size_t height, cudaStream_t stream) {
    return fill(cuw_region_2d((uintptr_t)devPtr, pitch, width, height), value, stream);
}

PROVIDED cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width,
                                  size_t height) {
    return cudaMemset2DAsync(devPtr, pitch, value, width, height, BLOCKING);
}

PROVIDED cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitchedDevPtr, int value,
                                       struct cudaExtent extent, cudaStream_t stream) {
    return fill(volume(pitchedDevPtr, (struct cudaPos){0}, extent), value, stream);
}

PROVIDED cudaError_t cudaMemset3D(struct cudaPitchedPtr pitchedDevPtr, int value,
                                  struct cudaExtent extent) {
    return cudaMemset3DAsync(pitchedDevPtr, value, extent, BLOCKING);
}
