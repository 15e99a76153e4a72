/* A test double of the driver, on the host backend, so that the hooks can be tested with no GPU.
 * It says on stdout which form of a call reached it. */
#include "device/device.h"
#include <cuda.h>
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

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
REACHED(cuMemPoolImportPointer)
REACHED(cuMemAllocPitch_v2)
REACHED(cuInit)
REACHED(cuMemcpyWithAttributesAsync)
REACHED(cuMemcpy3DWithAttributesAsync)
REACHED(cuLaunchHostFunc_v2)

/* An event takes half of the card, for as long as the call lasts. */
CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    size_t free_bytes, total;
    CUdeviceptr block;
    cuMemGetInfo(&free_bytes, &total);
    CUresult result = cuMemAlloc(&block, total / 2);
    return result ? result : cuMemFree(block);
}

/* A kernel's handle is its name. It takes a pointer and an offset, and writes a byte there. */
static CUresult sticky;

CUresult kernel_name(const char **name, const char *kernel) __asm__("cuKernelGetName");
CUresult kernel_name(const char **name, const char *kernel) {
    *name = kernel;
    return CUDA_SUCCESS;
}

CUresult kernel_parameter(const char *kernel, size_t index, size_t *offset,
                          size_t *size) __asm__("cuKernelGetParamInfo");
CUresult kernel_parameter(const char *kernel, size_t index, size_t *offset, size_t *size) {
    *offset = 8 * index;
    *size = 8;
    return index < (strcmp(kernel, "long") ? 2 : 400) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    uintptr_t address = *(uintptr_t *)kernelParams[0] + *(uintptr_t *)kernelParams[1];
    cuw_transfer write = {.to = cuw_operand_of(cuw_region_linear(address, 1), CUW_SIDE_DEVICE),
                          .is_fill = true,
                          .value = 1};
    if (cuw_device->transfer(&write))
        sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    return extra ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    return sticky;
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

/* NOLINTEND(misc-unused-parameters) */
