/* Copies and fills. */
#include "entry/sim/driver/driver.h"

PROVIDED CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    return TRANSLATE(cudaMemcpy((void *)dst, (void *)src, ByteCount, cudaMemcpyDefault));
}

PROVIDED CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount,
                                CUstream hStream) {
    return TRANSLATE(
        cudaMemcpyAsync((void *)dst, (void *)src, ByteCount, cudaMemcpyDefault, hStream));
}

PROVIDED CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
    return TRANSLATE(cudaMemcpy((void *)dstDevice, srcHost, ByteCount, cudaMemcpyHostToDevice));
}

PROVIDED CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                                    CUstream hStream) {
    return TRANSLATE(
        cudaMemcpyAsync((void *)dstDevice, srcHost, ByteCount, cudaMemcpyHostToDevice, hStream));
}

PROVIDED CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
    return TRANSLATE(cudaMemcpy(dstHost, (void *)srcDevice, ByteCount, cudaMemcpyDeviceToHost));
}

PROVIDED CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                                    CUstream hStream) {
    return TRANSLATE(
        cudaMemcpyAsync(dstHost, (void *)srcDevice, ByteCount, cudaMemcpyDeviceToHost, hStream));
}

PROVIDED CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
    return TRANSLATE(
        cudaMemcpy((void *)dstDevice, (void *)srcDevice, ByteCount, cudaMemcpyDeviceToDevice));
}

PROVIDED CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                                    CUstream hStream) {
    return TRANSLATE(cudaMemcpyAsync((void *)dstDevice, (void *)srcDevice, ByteCount,
                                     cudaMemcpyDeviceToDevice, hStream));
}

PROVIDED CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                               CUcontext srcContext, size_t ByteCount) {
    return TRANSLATE(cudaMemcpyPeer((void *)dstDevice, sim_device_of(dstContext), (void *)srcDevice,
                                    sim_device_of(srcContext), ByteCount));
}

PROVIDED CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext,
                                    CUdeviceptr srcDevice, CUcontext srcContext, size_t ByteCount,
                                    CUstream hStream) {
    return TRANSLATE(cudaMemcpyPeerAsync((void *)dstDevice, sim_device_of(dstContext),
                                         (void *)srcDevice, sim_device_of(srcContext), ByteCount,
                                         hStream));
}

static enum cudaMemcpyKind direction(CUmemorytype to, CUmemorytype from) {
    if (to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED)
        return cudaMemcpyDefault;
    if (to == CU_MEMORYTYPE_HOST)
        return from == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyDeviceToHost;
    return from == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToDevice;
}

/* The driver needs no pitch for a single row. */
static struct cudaPitchedPtr array_of(CUmemorytype type, const void *host, CUdeviceptr device,
                                      size_t pitch, size_t width, size_t height) {
    return (struct cudaPitchedPtr){type == CU_MEMORYTYPE_HOST ? (void *)host : (void *)device,
                                   pitch ? pitch : width, width, height};
}

/* A null stream makes a blocking copy. */
static cudaError_t copy_3d(const CUDA_MEMCPY3D *p, cuw_stream stream) {
    if (!p || p->srcMemoryType == CU_MEMORYTYPE_ARRAY || p->dstMemoryType == CU_MEMORYTYPE_ARRAY)
        return cudaErrorInvalidValue;
    struct cudaMemcpy3DParms copy = {.srcPos = {p->srcXInBytes, p->srcY, p->srcZ},
                                     .srcPtr = array_of(p->srcMemoryType, p->srcHost, p->srcDevice,
                                                        p->srcPitch, p->WidthInBytes, p->srcHeight),
                                     .dstPos = {p->dstXInBytes, p->dstY, p->dstZ},
                                     .dstPtr = array_of(p->dstMemoryType, p->dstHost, p->dstDevice,
                                                        p->dstPitch, p->WidthInBytes, p->dstHeight),
                                     .extent = {p->WidthInBytes, p->Height, p->Depth},
                                     .kind = direction(p->dstMemoryType, p->srcMemoryType)};
    return stream ? cudaMemcpy3DAsync(&copy, stream) : cudaMemcpy3D(&copy);
}

static cudaError_t copy_2d(const CUDA_MEMCPY2D *p, cuw_stream stream) {
    if (!p)
        return cudaErrorInvalidValue;
    CUDA_MEMCPY3D layer = {.srcXInBytes = p->srcXInBytes,
                           .srcY = p->srcY,
                           .srcMemoryType = p->srcMemoryType,
                           .srcHost = p->srcHost,
                           .srcDevice = p->srcDevice,
                           .srcPitch = p->srcPitch,
                           .dstXInBytes = p->dstXInBytes,
                           .dstY = p->dstY,
                           .dstMemoryType = p->dstMemoryType,
                           .dstHost = p->dstHost,
                           .dstDevice = p->dstDevice,
                           .dstPitch = p->dstPitch,
                           .srcHeight = p->Height,
                           .dstHeight = p->Height,
                           .WidthInBytes = p->WidthInBytes,
                           .Height = p->Height,
                           .Depth = 1};
    return copy_3d(&layer, stream);
}

PROVIDED CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy) {
    return TRANSLATE(copy_2d(pCopy, NULL));
}

PROVIDED CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *pCopy) {
    return TRANSLATE(copy_2d(pCopy, NULL));
}

PROVIDED CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
    return TRANSLATE(copy_2d(pCopy, sim_stream(hStream)));
}

PROVIDED CUresult cuMemcpy3D(const CUDA_MEMCPY3D *pCopy) {
    return TRANSLATE(copy_3d(pCopy, NULL));
}

PROVIDED CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream) {
    return TRANSLATE(copy_3d(pCopy, sim_stream(hStream)));
}

/* A null stream makes a blocking fill. */
static cudaError_t fill(CUdeviceptr start, size_t pitch, unsigned value, unsigned element_bytes,
                        size_t width, size_t height, cuw_stream stream) {
    struct cudaMemsetParams elements = {(void *)start, pitch, value, element_bytes, width, height};
    return cuw_sim_fill(&elements, sim_stream(stream), stream != NULL);
}

PROVIDED CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
    return TRANSLATE(fill(dstDevice, 0, uc, 1, N, 1, NULL));
}

PROVIDED CUresult cuMemsetD2D8(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc,
                               size_t Width, size_t Height) {
    return TRANSLATE(fill(dstDevice, dstPitch, uc, 1, Width, Height, NULL));
}

PROVIDED CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N,
                                  CUstream hStream) {
    return TRANSLATE(fill(dstDevice, 0, uc, 1, N, 1, sim_stream(hStream)));
}

PROVIDED CUresult cuMemsetD2D8Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc,
                                    size_t Width, size_t Height, CUstream hStream) {
    return TRANSLATE(fill(dstDevice, dstPitch, uc, 1, Width, Height, sim_stream(hStream)));
}

PROVIDED CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N) {
    return TRANSLATE(fill(dstDevice, 0, us, 2, N, 1, NULL));
}

PROVIDED CUresult cuMemsetD2D16(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us,
                                size_t Width, size_t Height) {
    return TRANSLATE(fill(dstDevice, dstPitch, us, 2, Width, Height, NULL));
}

PROVIDED CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N,
                                   CUstream hStream) {
    return TRANSLATE(fill(dstDevice, 0, us, 2, N, 1, sim_stream(hStream)));
}

PROVIDED CUresult cuMemsetD2D16Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us,
                                     size_t Width, size_t Height, CUstream hStream) {
    return TRANSLATE(fill(dstDevice, dstPitch, us, 2, Width, Height, sim_stream(hStream)));
}

PROVIDED CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N) {
    return TRANSLATE(fill(dstDevice, 0, ui, 4, N, 1, NULL));
}

PROVIDED CUresult cuMemsetD2D32(CUdeviceptr dstDevice, size_t dstPitch, unsigned ui, size_t Width,
                                size_t Height) {
    return TRANSLATE(fill(dstDevice, dstPitch, ui, 4, Width, Height, NULL));
}

PROVIDED CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
    return TRANSLATE(fill(dstDevice, 0, ui, 4, N, 1, sim_stream(hStream)));
}

PROVIDED CUresult cuMemsetD2D32Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned ui,
                                     size_t Width, size_t Height, CUstream hStream) {
    return TRANSLATE(fill(dstDevice, dstPitch, ui, 4, Width, Height, sim_stream(hStream)));
}
