/* The CUDA backend's state for each context, and the driver functions that it calls.
 *
 * cuwarden's own work uses the driver API. That work happens in the middle of the program's runtime
 * calls, and a nested runtime call gets the outer call's correlation id, which PyTorch's profiler
 * rejects. */
#ifndef CUW_DEVICE_CUDA_CONTEXT_H
#define CUW_DEVICE_CUDA_CONTEXT_H

#include "device/cuda/guard.h"
#include "device/device.h"
#include <cuda.h>
#include <cuda_runtime_api.h>

#define CUW_DRIVER_CALLS(X)              \
    X(cuDeviceGetAttribute)              \
    X(cuDeviceGetMemPool)                \
    X(cuMemAddressReserve)               \
    X(cuMemAddressFree)                  \
    X(cuMemCreate)                       \
    X(cuMemRelease)                      \
    X(cuMemMap)                          \
    X(cuMemUnmap)                        \
    X(cuMemSetAccess)                    \
    X(cuLaunchKernel)                    \
    X(cuLaunchKernelEx)                  \
    X(cuEventCreate)                     \
    X(cuEventQuery)                      \
    X(cuEventDestroy)                    \
    X(cuStreamQuery)                     \
    X(cuStreamSynchronize)               \
    X(cuStreamWaitValue32)               \
    X(cuStreamIsCapturing)               \
    X(cuStreamGetFlags)                  \
    X(cuStreamGetId)                     \
    X(cuMemHostRegister)                 \
    X(cuMemHostGetDevicePointer)         \
    X(cuMemsetD8Async)                   \
    X(cuMemAlloc)                        \
    X(cuMemFree)                         \
    X(cuMemFreeHost)                     \
    X(cuMemFreeAsync)                    \
    X(cuMemcpyAsync)                     \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuCtxGetFlags)                     \
    X(cuDevicePrimaryCtxRetain)          \
    X(cuDevicePrimaryCtxRelease)         \
    X(cuCtxGetDevice)                    \
    X(cuCtxGetCurrent)                   \
    X(cuCtxGetId)                        \
    X(cuCtxPushCurrent)                  \
    X(cuCtxPopCurrent)                   \
    X(cuMemGetAddressRange)              \
    X(cuPointerGetAttributes)

typedef struct {
#define CUW_FIELD(name) __typeof__(name) *(name);
    CUW_DRIVER_CALLS(CUW_FIELD)
#undef CUW_FIELD
    CUresult (*stream_green_context)(CUstream stream, void **green);    /* Null before CUDA 12.4. */
    CUresult (*record_context_event)(CUcontext context, CUevent event); /* Null before CUDA 12.5. */
} cuw_driver_calls;

extern cuw_driver_calls cuw_driver;

/* Loads the driver and fills cuw_driver. Returns false if the driver or a required function is
 * missing. */
bool cuw_driver_load(void);

typedef struct {
    cudaStream_t stream;
    void *stage;
    CUdeviceptr uploaded;
    cuw_scan_results *results;
    cudaFunction_t kernels[CUW_COMPLEX_DOUBLE + 1];
} cuw_scan_lane;

typedef struct cuw_context {
    struct cuw_context *next;
    CUcontext handle;
    unsigned long long driver_id;
    uint32_t number;
    /* Our own stream. It is non-blocking, so it waits for none of the program's work. */
    cudaStream_t stream;
    /* CUDA frees this with the context, so its buffer id tells whether the context is alive. */
    cuw_mailbox *mailbox;
    uint64_t mailbox_id;
    cuw_check_kernels kernels;
    cuw_scan_lane lanes[CUW_SCAN_LANES];
    cuw_pending_check *free_checks;
    int checks;
} cuw_context;

uint32_t cuw_context_current(void);
bool cuw_context_alive(uint32_t number);
cuw_result cuw_context_identify(uintptr_t address, uint64_t *id);

/* Implements cuw_guard_table's await_all_work. */
cuw_result cuw_context_await_all(unsigned milliseconds);

typedef struct {
    cuw_context *context;
    bool pushed;
    CUstreamCaptureMode mode;
} cuw_visit;

/* Makes the context current, and switches the thread to the relaxed capture mode so that our calls
 * cannot invalidate a stream capture. Call cuw_context_leave only if this succeeds. */
cuw_result cuw_context_enter(uint32_t number, cuw_visit *visit);
void cuw_context_leave(cuw_visit *visit);

#endif
