/* The calls that allocate memory. Unlike the driver, the runtime returns null for zero bytes. */
#include "entry/cudart/cudart.h"

static cudaError_t clear_result(void **result) {
    if (!result)
        return rt_reject(cudaErrorInvalidValue, CUW_KIND_NULL_POINTER,
                         "%s was given null for its result", cuw_runtime_function);
    *result = NULL;
    return cudaSuccess;
}

PROVIDE(cudaMalloc)(void **devPtr, size_t size) {
    TRY(clear_result(devPtr));
    return size ? STATUS(cuMemAlloc_v2((CUdeviceptr *)devPtr, size)) : cudaSuccess;
}

PROVIDE(cudaMallocManaged)(void **devPtr, size_t size, unsigned flags) {
    TRY(clear_result(devPtr));
    return size ? STATUS(cuMemAllocManaged((CUdeviceptr *)devPtr, size, flags)) : cudaSuccess;
}

PROVIDE(cudaMallocAsync)(void **devPtr, size_t size, cudaStream_t hStream) {
    TRY(clear_result(devPtr));
    return STATUS(cuMemAllocAsync((CUdeviceptr *)devPtr, size, rt_stream(hStream)));
}

PROVIDE(cudaHostAlloc)(void **pHost, size_t size, unsigned flags) {
    TRY(clear_result(pHost));
    return STATUS(cuMemHostAlloc(pHost, size, flags));
}

PROVIDE(cudaMallocHost)(void **ptr, size_t size) {
    return rt_cudaHostAlloc(ptr, size, 0);
}

PROVIDE(cudaMallocPitch)(void **devPtr, size_t *pitch, size_t width, size_t height) {
    TRY(clear_result(pitch ? devPtr : NULL));
    *pitch = 0;
    return width && height ? STATUS(cuMemAllocPitch_v2((CUdeviceptr *)devPtr, pitch, width, height,
                                                       sizeof(int)))
                           : cudaSuccess;
}

PROVIDE(cudaMalloc3D)(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent) {
    NEED(pitchedDevPtr);
    *pitchedDevPtr = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return rt_cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width,
                              cuw_bytes(extent.height, extent.depth));
}
