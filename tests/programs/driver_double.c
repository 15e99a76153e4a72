/* A test double of the driver, on the host backend, so that the hooks can be tested with no GPU.
 * It says on stdout which form of a call reached it. */
#include "device/device.h"
#include <cuda.h>
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    return (CUresult)cuw_device->acquire(&(cuw_memory){.space = CUW_SPACE_DEVICE}, bytesize,
                                         (void **)dptr);
}

CUresult cuMemFree(CUdeviceptr dptr) {
    return (CUresult)cuw_device->release(&(cuw_memory){.space = CUW_SPACE_DEVICE}, (void *)dptr);
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    return (CUresult)cuw_device->memory_info(free, total);
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    cuw_attributes found;
    cuw_device->query(dptr, &found);
    *pbase = found.base;
    *psize = found.bytes;
    return found.base ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
    return (CUresult)cuw_device->reset();
}

static CUresult reached(const char *symbol) {
    printf("driver: %s\n", symbol);
    return CUDA_SUCCESS;
}

/* These only have to be reached. */
#define REACHED(symbol)                             \
    CUresult reach_##symbol(void) __asm__(#symbol); \
    CUresult reach_##symbol(void) {                 \
        return reached(#symbol);                    \
    }
REACHED(cuMemcpyHtoD)
REACHED(cuMemcpyHtoD_v2)
REACHED(cuMemcpyHtoD_v2_ptds)
REACHED(cuMemcpy2D_v2)
REACHED(cuMemcpyPeerAsync)
REACHED(cuMemsetD32_v2)
REACHED(cuMemsetD2D16Async)
REACHED(cuArrayCreate_v2)
REACHED(cuMemAllocPitch_v2)
REACHED(cuInit)

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    printf("driver: launch with %u bytes of shared memory\n", sharedMemBytes);
    return kernelParams && !extra ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
CUresult cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
    CUresult (*upload)(void) = version < 3020 ? reach_cuMemcpyHtoD
                               : flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                   ? reach_cuMemcpyHtoD_v2_ptds
                                   : reach_cuMemcpyHtoD_v2;
    *function = (void *)(!strcmp(symbol, "cuMemcpyHtoD")       ? (uintptr_t)upload
                         : !strcmp(symbol, "cuGetProcAddress") ? (uintptr_t)cuGetProcAddress
                         : !strcmp(symbol, "cuInit")           ? (uintptr_t)reach_cuInit
                                                               : 0);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
