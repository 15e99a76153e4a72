/* CUDA arrays, their formats, and copies to and from them. */
#include "entry/cudart/cudart.h"

#include "device/formats.h"

typedef struct cudaMemcpy3DParms copy_parameters;

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind f) {
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

cudaError_t rt_driver_format(const struct cudaChannelFormatDesc *given, CUarray_format *format,
                             unsigned *channels) {
    static const CUarray_format formats[][3] = {
        [cudaChannelFormatKindSigned] = {CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16,
                                         CU_AD_FORMAT_SIGNED_INT32},
        [cudaChannelFormatKindUnsigned] = {CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16,
                                           CU_AD_FORMAT_UNSIGNED_INT32},
        [cudaChannelFormatKindFloat] = {0, CU_AD_FORMAT_HALF, CU_AD_FORMAT_FLOAT}};
    NEED(given);
    int bits = given->x;
    if (given->f > cudaChannelFormatKindNone)
        return rt_unsupported("compressed, planar and normalised formats");
    *channels = given->w ? 4 : given->y ? 2 : 1;
    bool is_valid = given->f != cudaChannelFormatKindNone &&
                    (bits == 8 || bits == 16 || bits == 32) &&
                    given->y == (*channels > 1 ? bits : 0) && given->z == given->w &&
                    (!given->w || given->w == bits);
    return is_valid && (*format = formats[given->f][bits / 16]) ? cudaSuccess
                                                                : cudaErrorInvalidChannelDescriptor;
}

struct cudaChannelFormatDesc rt_runtime_format(CUarray_format format, unsigned channels) {
    int bits = 8 * (int)cuw_format_channel_bytes(format);
    return cudaCreateChannelDesc(
        bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,
        format >= CU_AD_FORMAT_HALF          ? cudaChannelFormatKindFloat
        : format >= CU_AD_FORMAT_SIGNED_INT8 ? cudaChannelFormatKindSigned
                                             : cudaChannelFormatKindUnsigned);
}

static size_t element_bytes(const CUDA_ARRAY3D_DESCRIPTOR *about) {
    return (size_t)cuw_format_channel_bytes(about->Format) * about->NumChannels;
}

cudaError_t rt_array_element_bytes(CUarray array, size_t *bytes) {
    CUDA_ARRAY3D_DESCRIPTOR about;
    TRY(cuArray3DGetDescriptor_v2(&about, array));
    *bytes = element_bytes(&about);
    return cudaSuccess;
}

PROVIDE(cudaMalloc3DArray)
(cudaArray_t *array, const struct cudaChannelFormatDesc *desc, struct cudaExtent extent,
 unsigned flags) {
    CUDA_ARRAY3D_DESCRIPTOR about = {extent.width, extent.height, extent.depth, .Flags = flags};
    TRY(rt_driver_format(desc, &about.Format, &about.NumChannels));
    return STATUS(cuArray3DCreate_v2((CUarray *)array, &about));
}

PROVIDE(cudaMallocArray)
(cudaArray_t *array, const struct cudaChannelFormatDesc *desc, size_t width, size_t height,
 unsigned flags) {
    return rt_cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

PROVIDE(cudaFreeArray)(cudaArray_t array) {
    return array ? STATUS(cuArrayDestroy((CUarray)array)) : cudaSuccess;
}

PROVIDE(cudaArrayGetInfo)
(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent, unsigned *flags,
 cudaArray_t array) {
    CUDA_ARRAY3D_DESCRIPTOR about;
    TRY(cuArray3DGetDescriptor_v2(&about, (CUarray)array));
    if (desc)
        *desc = rt_runtime_format(about.Format, about.NumChannels);
    if (extent)
        *extent = (struct cudaExtent){about.Width, about.Height, about.Depth};
    if (flags)
        *flags = about.Flags;
    return cudaSuccess;
}

PROVIDE(cudaGetChannelDesc)(struct cudaChannelFormatDesc *desc, cudaArray_const_t array) {
    NEED(desc);
    return rt_cudaArrayGetInfo(desc, NULL, NULL, (cudaArray_t)array);
}

PROVIDE(cudaMemcpy2DToArrayAsync)
(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t spitch, size_t width,
 size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return rt_copy_bytes((copy_parameters){.srcPtr = {(void *)src, spitch, width, height},
                                           .dstArray = dst,
                                           .dstPos = {wOffset, hOffset},
                                           .extent = {width, height, 1},
                                           .kind = kind},
                         stream);
}

PROVIDE(cudaMemcpy2DToArray)
(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t spitch, size_t width,
 size_t height, enum cudaMemcpyKind kind) {
    return rt_cudaMemcpy2DToArrayAsync(dst, wOffset, hOffset, src, spitch, width, height, kind,
                                       BLOCKING);
}

PROVIDE(cudaMemcpy2DFromArrayAsync)
(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t width,
 size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return rt_copy_bytes((copy_parameters){.srcArray = (cudaArray_t)src,
                                           .srcPos = {wOffset, hOffset},
                                           .dstPtr = {dst, dpitch, width, height},
                                           .extent = {width, height, 1},
                                           .kind = kind},
                         stream);
}

PROVIDE(cudaMemcpy2DFromArray)
(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t width,
 size_t height, enum cudaMemcpyKind kind) {
    return rt_cudaMemcpy2DFromArrayAsync(dst, dpitch, src, wOffset, hOffset, width, height, kind,
                                         BLOCKING);
}

PROVIDE(cudaMemcpy2DArrayToArray)
(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst, cudaArray_const_t src, size_t wOffsetSrc,
 size_t hOffsetSrc, size_t width, size_t height, enum cudaMemcpyKind kind) {
    return rt_copy_bytes((copy_parameters){.srcArray = (cudaArray_t)src,
                                           .srcPos = {wOffsetSrc, hOffsetSrc},
                                           .dstArray = dst,
                                           .dstPos = {wOffsetDst, hOffsetDst},
                                           .extent = {width, height, 1},
                                           .kind = kind},
                         BLOCKING);
}

/* The source or destination of a copy that wraps from row to row. Linear memory counts as one
 * endless row. */
typedef struct {
    cudaArray_t array;
    const char *pointer;
    size_t x, y, row_bytes;
} position;

static cudaError_t measure_rows(position *end) {
    CUDA_ARRAY3D_DESCRIPTOR about;
    end->row_bytes = SIZE_MAX;
    if (end->array) {
        TRY(cuArray3DGetDescriptor_v2(&about, (CUarray)end->array));
        end->row_bytes = about.Width * element_bytes(&about);
    }
    NEED(end->x < end->row_bytes);
    return cudaSuccess;
}

static bool takes_whole_rows(const position *end, size_t width) {
    return !end->array || (!end->x && end->row_bytes == width);
}

static void advance(position *end, size_t bytes) {
    if (!end->array) {
        end->pointer += bytes;
        return;
    }
    end->y += (end->x + bytes) / end->row_bytes;
    end->x = (end->x + bytes) % end->row_bytes;
}

static cudaError_t copy_across_rows(position to, position from, size_t bytes,
                                    enum cudaMemcpyKind kind, cudaStream_t stream) {
    TRY(measure_rows(&to));
    TRY(measure_rows(&from));
    while (bytes) {
        size_t width = cuw_min(bytes, cuw_min(to.row_bytes - to.x, from.row_bytes - from.x));
        size_t rows =
            takes_whole_rows(&to, width) && takes_whole_rows(&from, width) ? bytes / width : 1;
        TRY(rt_copy_bytes((copy_parameters){from.array,
                                            {from.x, from.y},
                                            {(void *)from.pointer, width, width, rows},
                                            to.array,
                                            {to.x, to.y},
                                            {(void *)to.pointer, width, width, rows},
                                            {width, rows, 1},
                                            kind},
                          stream));
        advance(&to, width * rows);
        advance(&from, width * rows);
        bytes -= width * rows;
    }
    return cudaSuccess;
}

PROVIDE(cudaMemcpyToArrayAsync)
(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t count,
 enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_across_rows((position){dst, NULL, wOffset, hOffset}, (position){NULL, src}, count,
                            kind, stream);
}

PROVIDE(cudaMemcpyToArray)
(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t count,
 enum cudaMemcpyKind kind) {
    return rt_cudaMemcpyToArrayAsync(dst, wOffset, hOffset, src, count, kind, BLOCKING);
}

PROVIDE(cudaMemcpyFromArrayAsync)
(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t count,
 enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_across_rows((position){NULL, dst},
                            (position){(cudaArray_t)src, NULL, wOffset, hOffset}, count, kind,
                            stream);
}

PROVIDE(cudaMemcpyFromArray)
(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t count,
 enum cudaMemcpyKind kind) {
    return rt_cudaMemcpyFromArrayAsync(dst, src, wOffset, hOffset, count, kind, BLOCKING);
}

PROVIDE(cudaMemcpyArrayToArray)
(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst, cudaArray_const_t src, size_t wOffsetSrc,
 size_t hOffsetSrc, size_t count, enum cudaMemcpyKind kind) {
    return copy_across_rows((position){dst, NULL, wOffsetDst, hOffsetDst},
                            (position){(cudaArray_t)src, NULL, wOffsetSrc, hOffsetSrc}, count, kind,
                            BLOCKING);
}
