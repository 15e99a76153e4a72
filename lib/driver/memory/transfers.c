/* Copies and fills. Every form of a copy is first turned into the three-dimensional one. */
#include "driver/graphs/captures.h"
#include "driver/memory/memory.h"

/* This value in place of a stream marks a blocking call. */
#define BLOCKING ((CUstream)UINTPTR_MAX)

/* One end of a copy. */
typedef struct {
    CUmemorytype type;
    uintptr_t pointer;
    CUarray array;
    size_t x, y, z, pitch, height;
} copy_end;

#define END_OF(copy, side)                                                                     \
    ((copy_end){(copy)->side##MemoryType,                                                      \
                (copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->side##Host \
                                                               : (copy)->side##Device,         \
                (copy)->side##Array, (copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z, \
                (copy)->side##Pitch, (copy)->side##Height})

static CUresult locate_in_array(copy_end *end, const CUDA_MEMCPY3D *copy) {
    const sim_array *array;
    TRY(SIM_FIND(ARRAY, end->array, &array));
    end->type = CU_MEMORYTYPE_DEVICE;
    end->pointer = array->stored.address;
    end->pitch = array->about.Width * array->element_bytes;
    end->height = cuw_max(array->about.Height, 1);
    NEED(cuw_add(end->x, copy->WidthInBytes) <= end->pitch &&
         cuw_add(end->y, copy->Height) <= end->height &&
         cuw_add(end->z, copy->Depth) <= cuw_max(array->about.Depth, 1));
    return CUDA_SUCCESS;
}

static CUresult describe_end(copy_end end, const CUDA_MEMCPY3D *copy, cuw_operand *operand) {
    NEED(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED);
    if (end.type == CU_MEMORYTYPE_ARRAY)
        TRY(locate_in_array(&end, copy));
    NEED((copy->Height == 1 && copy->Depth == 1 &&
          (!end.pitch || end.pitch >= copy->WidthInBytes)) ||
         end.pitch >= cuw_add(end.x, copy->WidthInBytes));
    NEED(copy->Depth == 1 || end.height >= cuw_add(end.y, copy->Height));
    uintptr_t start = end.pointer + (end.z * end.height + end.y) * end.pitch + end.x;
    *operand = cuw_operand_of(cuw_region_3d(end.pointer ? start : 0, end.pitch, end.height,
                                            copy->WidthInBytes, copy->Height, copy->Depth),
                              end.type == CU_MEMORYTYPE_HOST     ? CUW_SIDE_HOST
                              : end.type == CU_MEMORYTYPE_DEVICE ? CUW_SIDE_DEVICE
                                                                 : CUW_SIDE_ANY);
    return CUDA_SUCCESS;
}

static bool is_empty(const CUDA_MEMCPY3D *copy) {
    return !copy->WidthInBytes || !copy->Height || !copy->Depth;
}

CUresult sim_copy_describe(const CUDA_MEMCPY3D *copy, cuw_transfer *transfer) {
    NEED(copy && !is_empty(copy));
    TRY(describe_end(END_OF(copy, dst), copy, &transfer->to));
    return describe_end(END_OF(copy, src), copy, &transfer->from);
}

CUresult sim_fill_describe(const CUDA_MEMSET_NODE_PARAMS *fill, cuw_transfer *transfer) {
    NEED(fill && fill->width && fill->height);
    size_t size = fill->elementSize, width = cuw_bytes(fill->width, size),
           pitch = fill->height > 1 ? fill->pitch : width;
    NEED((size == 1 || size == 2 || size == 4) && (fill->dst | pitch) % size == 0 &&
         pitch >= width);
    transfer->to =
        cuw_operand_of(cuw_region_2d(fill->dst, pitch, width, fill->height), CUW_SIDE_DEVICE);
    transfer->is_fill = transfer->fills_words = true;
    transfer->value = (int)(size == 4   ? fill->value
                            : size == 2 ? (uint16_t)fill->value * 0x10001U
                                        : (uint8_t)fill->value * 0x1010101U);
    return CUDA_SUCCESS;
}

static CUresult enter(cuw_transfer *transfer, CUstream stream) {
    transfer->async = stream != BLOCKING;
    transfer->stream = transfer->async ? stream : NULL;
    return sim_enter_stream(&transfer->stream);
}

static CUresult carry_out(const cuw_transfer *transfer) {
    sim_unlock();
    cuw_result status = cuw_sim_backend.transfer(transfer);
    sim_lock();
    return (CUresult)status;
}

/* Runs or captures a copy. The caller sets only the flags of `transfer`, such as `peer`. */
static CUresult copy_as(cuw_transfer transfer, const CUDA_MEMCPY3D *copy, CUstream stream) {
    TRY(enter(&transfer, stream));
    NEED(copy);
    if (is_empty(copy))
        return CUDA_SUCCESS;
    TRY(sim_copy_describe(copy, &transfer));
    if (!sim_is_captured(transfer.stream))
        return carry_out(&transfer);
    return transfer.async ? sim_capture(transfer.stream, sim_work_copy(copy))
                          : sim_capture_check_stream(transfer.stream);
}

PROVIDE(cuMemcpy3DAsync_v2)(const CUDA_MEMCPY3D *pCopy, CUstream hStream) {
    return copy_as((cuw_transfer){0}, pCopy, hStream);
}

PROVIDE(cuMemcpy3D_v2)(const CUDA_MEMCPY3D *pCopy) {
    return sim_cuMemcpy3DAsync_v2(pCopy, BLOCKING);
}

/* CUDA_MEMCPY3D_PEER has the layout of CUDA_MEMCPY3D, with contexts in the reserved members. */
PROVIDE(cuMemcpy3DPeerAsync)(const CUDA_MEMCPY3D_PEER *pCopy, CUstream hStream) {
    CUDA_MEMCPY3D copy;
    NEED(pCopy);
    return copy_as((cuw_transfer){.peer = true}, memcpy(&copy, pCopy, sizeof copy), hStream);
}

PROVIDE(cuMemcpy3DPeer)(const CUDA_MEMCPY3D_PEER *pCopy) {
    return sim_cuMemcpy3DPeerAsync(pCopy, BLOCKING);
}

#define FIELDS_2D(copy, side)                                                       \
    .side##XInBytes = (copy)->side##XInBytes, .side##Y = (copy)->side##Y,           \
    .side##MemoryType = (copy)->side##MemoryType, .side##Host = (copy)->side##Host, \
    .side##Device = (copy)->side##Device, .side##Array = (copy)->side##Array,       \
    .side##Pitch = (copy)->side##Pitch

PROVIDE(cuMemcpy2DAsync_v2)(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
    NEED(pCopy);
    return sim_cuMemcpy3DAsync_v2(&(CUDA_MEMCPY3D){FIELDS_2D(pCopy, src), FIELDS_2D(pCopy, dst),
                                                   .WidthInBytes = pCopy->WidthInBytes,
                                                   .Height = pCopy->Height, .Depth = 1},
                                  hStream);
}

PROVIDE(cuMemcpy2D_v2)(const CUDA_MEMCPY2D *pCopy) {
    return sim_cuMemcpy2DAsync_v2(pCopy, BLOCKING);
}
ALIAS(cuMemcpy2DUnaligned_v2, cuMemcpy2D_v2);

/* The ends of a copy of one row, as fields of a CUDA_MEMCPY3D. */
#define HOST(side, pointer) .side##MemoryType = CU_MEMORYTYPE_HOST, .side##Host = (pointer)
#define DEVICE(side, pointer) .side##MemoryType = CU_MEMORYTYPE_DEVICE, .side##Device = (pointer)
#define UNIFIED(side, pointer) .side##MemoryType = CU_MEMORYTYPE_UNIFIED, .side##Device = (pointer)
#define ARRAY(side, array, offset) \
    .side##MemoryType = CU_MEMORYTYPE_ARRAY, .side##Array = (array), .side##XInBytes = (offset)
#define ROW(bytes, ...) (&(CUDA_MEMCPY3D){__VA_ARGS__, .WidthInBytes = (bytes), 1, 1})

PROVIDE(cuMemcpyAsync)(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    return sim_cuMemcpy3DAsync_v2(ROW(ByteCount, UNIFIED(dst, dst), UNIFIED(src, src)), hStream);
}

PROVIDE(cuMemcpy)(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    return sim_cuMemcpyAsync(dst, src, ByteCount, BLOCKING);
}

PROVIDE(cuMemcpyHtoDAsync_v2)(CUdeviceptr to, const void *from, size_t bytes, CUstream hStream) {
    return sim_cuMemcpy3DAsync_v2(ROW(bytes, DEVICE(dst, to), HOST(src, from)), hStream);
}

PROVIDE(cuMemcpyHtoD_v2)(CUdeviceptr to, const void *from, size_t bytes) {
    return sim_cuMemcpyHtoDAsync_v2(to, from, bytes, BLOCKING);
}

PROVIDE(cuMemcpyDtoHAsync_v2)(void *to, CUdeviceptr from, size_t bytes, CUstream hStream) {
    return sim_cuMemcpy3DAsync_v2(ROW(bytes, HOST(dst, to), DEVICE(src, from)), hStream);
}

PROVIDE(cuMemcpyDtoH_v2)(void *to, CUdeviceptr from, size_t bytes) {
    return sim_cuMemcpyDtoHAsync_v2(to, from, bytes, BLOCKING);
}

PROVIDE(cuMemcpyDtoDAsync_v2)(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream hStream) {
    return sim_cuMemcpy3DAsync_v2(ROW(bytes, DEVICE(dst, to), DEVICE(src, from)), hStream);
}

PROVIDE(cuMemcpyDtoD_v2)(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return sim_cuMemcpyDtoDAsync_v2(to, from, bytes, BLOCKING);
}

PROVIDE(cuMemcpyPeerAsync)
(CUdeviceptr to, CUcontext dstContext, CUdeviceptr from, CUcontext srcContext, size_t bytes,
 CUstream hStream) {
    return copy_as((cuw_transfer){.peer = true}, ROW(bytes, DEVICE(dst, to), DEVICE(src, from)),
                   hStream);
}

PROVIDE(cuMemcpyPeer)
(CUdeviceptr to, CUcontext dstContext, CUdeviceptr from, CUcontext srcContext, size_t bytes) {
    return sim_cuMemcpyPeerAsync(to, dstContext, from, srcContext, bytes, BLOCKING);
}

PROVIDE(cuMemcpyHtoAAsync_v2)
(CUarray to, size_t offset, const void *from, size_t bytes, CUstream hStream) {
    return sim_cuMemcpy3DAsync_v2(ROW(bytes, ARRAY(dst, to, offset), HOST(src, from)), hStream);
}

PROVIDE(cuMemcpyHtoA_v2)(CUarray to, size_t offset, const void *from, size_t bytes) {
    return sim_cuMemcpyHtoAAsync_v2(to, offset, from, bytes, BLOCKING);
}

PROVIDE(cuMemcpyAtoHAsync_v2)
(void *to, CUarray from, size_t offset, size_t bytes, CUstream hStream) {
    return sim_cuMemcpy3DAsync_v2(ROW(bytes, HOST(dst, to), ARRAY(src, from, offset)), hStream);
}

PROVIDE(cuMemcpyAtoH_v2)(void *to, CUarray from, size_t offset, size_t bytes) {
    return sim_cuMemcpyAtoHAsync_v2(to, from, offset, bytes, BLOCKING);
}

PROVIDE(cuMemcpyDtoA_v2)(CUarray to, size_t offset, CUdeviceptr from, size_t bytes) {
    return sim_cuMemcpy3D_v2(ROW(bytes, ARRAY(dst, to, offset), DEVICE(src, from)));
}

PROVIDE(cuMemcpyAtoD_v2)(CUdeviceptr to, CUarray from, size_t offset, size_t bytes) {
    return sim_cuMemcpy3D_v2(ROW(bytes, DEVICE(dst, to), ARRAY(src, from, offset)));
}

PROVIDE(cuMemcpyAtoA_v2)
(CUarray to, size_t dstOffset, CUarray from, size_t srcOffset, size_t bytes) {
    return sim_cuMemcpy3D_v2(ROW(bytes, ARRAY(dst, to, dstOffset), ARRAY(src, from, srcOffset)));
}

#if CUDA_VERSION >= 12080
static cuw_transfer batched(CUmemcpySrcAccessOrder order) {
    return (cuw_transfer){.batched = true,
                          .source_read_in_call =
                              order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
}

PROVIDE_UNDECLARED(cuMemcpyWithAttributesAsync, CUdeviceptr dst, CUdeviceptr src, size_t size,
                   const CUmemcpyAttributes *attr, CUstream hStream) {
    return copy_as(batched(attr ? attr->srcAccessOrder : CU_MEMCPY_SRC_ACCESS_ORDER_STREAM),
                   ROW(size, UNIFIED(dst, dst), UNIFIED(src, src)), hStream);
}

/* Set i of the attributes applies to the copies from attrsIdxs[i] up to the next set's index. */
PROVIDE_UNDECLARED(cuMemcpyBatchAsync_v2, const CUdeviceptr *dsts, const CUdeviceptr *srcs,
                   const size_t *sizes, size_t count, const CUmemcpyAttributes *attrs,
                   const size_t *attrsIdxs, size_t numAttrs, CUstream hStream) {
    NEED(dsts && srcs && sizes && (!numAttrs || (attrs && attrsIdxs)));
    for (size_t i = 0, set = 0; i < count; i++) {
        while (set < numAttrs && attrsIdxs[set] <= i)
            set++;
        TRY(sim_cuMemcpyWithAttributesAsync(dsts[i], srcs[i], sizes[i],
                                            set ? &attrs[set - 1] : NULL, hStream));
    }
    return CUDA_SUCCESS;
}

#define BATCH_END(copy, side)                                                                     \
    UNIFIED(side, (copy)->side.op.ptr.ptr),                                                       \
        .side##Pitch =                                                                            \
            (copy)->side.op.ptr.rowLength ? (copy)->side.op.ptr.rowLength : (copy)->extent.width, \
        .side##Height = (copy)->side.op.ptr.layerHeight ? (copy)->side.op.ptr.layerHeight         \
                                                        : (copy)->extent.height

PROVIDE_UNDECLARED(cuMemcpy3DWithAttributesAsync, const CUDA_MEMCPY3D_BATCH_OP *op,
                   unsigned long long flags, CUstream hStream) {
    NEED(op && !flags);
    if (op->dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER ||
        op->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return sim_unsupported("batched copies of CUDA arrays");
    return copy_as(batched(op->srcAccessOrder),
                   &(CUDA_MEMCPY3D){BATCH_END(op, dst), BATCH_END(op, src),
                                    .WidthInBytes = op->extent.width, op->extent.height,
                                    op->extent.depth},
                   hStream);
}

PROVIDE_UNDECLARED(cuMemcpy3DBatchAsync_v2, size_t numOps, const CUDA_MEMCPY3D_BATCH_OP *opList,
                   unsigned long long flags, CUstream hStream) {
    NEED(opList);
    for (size_t i = 0; i < numOps; i++)
        TRY(sim_cuMemcpy3DWithAttributesAsync(&opList[i], flags, hStream));
    return CUDA_SUCCESS;
}
#endif

static CUresult fill(CUDA_MEMSET_NODE_PARAMS elements, CUstream stream) {
    cuw_transfer transfer = {0};
    TRY(enter(&transfer, stream));
    if (!elements.width || !elements.height)
        return CUDA_SUCCESS;
    TRY(sim_fill_describe(&elements, &transfer));
    return sim_is_captured(transfer.stream) ? sim_capture(transfer.stream, sim_work_fill(&elements))
                                            : carry_out(&transfer);
}

/* Defines the four memset calls for one element size: 1D and 2D, each blocking and asynchronous. */
#define PROVIDE_FILLS(bits, type)                                                                \
    PROVIDE(cuMemsetD2D##bits##Async)                                                            \
    (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height, CUstream stream) {   \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height},    \
                    stream);                                                                     \
    }                                                                                            \
    PROVIDE(cuMemsetD2D##bits##_v2)                                                              \
    (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height) {                    \
        return sim_cuMemsetD2D##bits##Async(to, pitch, value, width, height, BLOCKING);          \
    }                                                                                            \
    PROVIDE(cuMemsetD##bits##Async)(CUdeviceptr to, type value, size_t count, CUstream stream) { \
        return sim_cuMemsetD2D##bits##Async(to, 0, value, count, 1, stream);                     \
    }                                                                                            \
    PROVIDE(cuMemsetD##bits##_v2)(CUdeviceptr to, type value, size_t count) {                    \
        return sim_cuMemsetD2D##bits##Async(to, 0, value, count, 1, BLOCKING);                   \
    }
PROVIDE_FILLS(8, unsigned char)
PROVIDE_FILLS(16, unsigned short)
PROVIDE_FILLS(32, unsigned)
