/* The current device, and each device's primary context. */
#include "device/sim/visible.h"
#include "entry/cudart/cudart.h"
#include <stdatomic.h>

_Thread_local unsigned long long rt_context_id;
static atomic_int device_count; /* It is 0 until the driver has been started. */

/* The runtime keeps one reference to each primary context that it has used. After a reset, only a
 * new retain makes the context active again, so the older reference is then released. */
cudaError_t rt_primary_context(int device, CUcontext *context) {
    static CUcontext _Atomic known[CUW_SIM_MOST_DEVICES];
    unsigned flags;
    int is_active;
    TRY(cuDevicePrimaryCtxGetState(device, &flags, &is_active));
    if (is_active && (*context = known[device]))
        return cudaSuccess;
    TRY(cuDevicePrimaryCtxRetain(context, device));
    return atomic_exchange(&known[device], *context) ? STATUS(cuDevicePrimaryCtxRelease_v2(device))
                                                     : cudaSuccess;
}

PROVIDE_WITHOUT_CONTEXT(cudaSetDevice)(int device) {
    CUcontext primary;
    TRY(rt_primary_context(device, &primary));
    return STATUS(cuCtxSetCurrent(primary));
}

PROVIDE_WITHOUT_CONTEXT(cudaGetDevice)(int *device) {
    NEED(device);
    CUresult status = cuCtxGetDevice(device);
    if (status != CUDA_ERROR_INVALID_CONTEXT)
        return STATUS(status);
    *device = 0;
    return cudaSuccess;
}

cudaError_t rt_ensure_context(void) {
    int device;
    CUresult status = cuCtxGetId(NULL, &rt_context_id);
    if (status != CUDA_ERROR_INVALID_CONTEXT && status != CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return STATUS(status);
    TRY(rt_cudaGetDevice(&device));
    TRY(rt_cudaSetDevice(device));
    return STATUS(cuCtxGetId(NULL, &rt_context_id));
}

cudaError_t rt_stream_device(CUstream stream, int *device) {
    CUcontext context;
    TRY(cuStreamGetCtx(stream, &context));
    TRY(cuCtxPushCurrent_v2(context));
    CUresult status = cuCtxGetDevice(device);
    cuCtxPopCurrent_v2(&context);
    return STATUS(status);
}

cudaError_t rt_start(void) {
    int count;
    if (device_count)
        return cudaSuccess;
    TRY(cuInit(0));
    TRY(cuDeviceGetCount(&count));
    device_count = count;
    return cudaSuccess;
}

/* This needs no call of the driver, and so works even in a host function. */
PROVIDE_WITHOUT_CONTEXT(cudaGetDeviceCount)(int *count) {
    NEED(count);
    *count = device_count;
    return cudaSuccess;
}

/* All devices are alike. */
PROVIDE_WITHOUT_CONTEXT(cudaChooseDevice)(int *device, const struct cudaDeviceProp *prop) {
    NEED(device && prop);
    *device = 0;
    return cudaSuccess;
}

PROVIDE_WITHOUT_CONTEXT(cudaSetValidDevices)(int *device_arr, int len) {
    CUdevice device;
    CUcontext current;
    NEED(len >= 0 && (device_arr || !len));
    for (int i = 0; i < len; i++)
        TRY(cuDeviceGet(&device, device_arr[i]));
    TRY(cuCtxGetCurrent(&current));
    return len && !current ? rt_cudaSetDevice(device_arr[0]) : cudaSuccess;
}

PROVIDE_WITHOUT_CONTEXT(cudaInitDevice)(int device, unsigned deviceFlags, unsigned flags) {
    CUcontext primary;
    if (flags & cudaInitDeviceFlagsAreValid)
        TRY(cuDevicePrimaryCtxSetFlags_v2(device, deviceFlags));
    return rt_primary_context(device, &primary);
}

PROVIDE_WITHOUT_CONTEXT(cudaDeviceReset)(void) {
    int device;
    TRY(rt_cudaGetDevice(&device));
    return STATUS(cuDevicePrimaryCtxReset_v2(device));
}

PROVIDE_WITHOUT_CONTEXT(cudaSetDeviceFlags)(unsigned flags) {
    int device;
    TRY(rt_cudaGetDevice(&device));
    return STATUS(cuDevicePrimaryCtxSetFlags_v2(device, flags));
}

PROVIDE_WITHOUT_CONTEXT(cudaGetDeviceFlags)(unsigned *flags) {
    int device, is_active;
    NEED(flags);
    TRY(rt_cudaGetDevice(&device));
    if (cuCtxGetFlags(flags))
        TRY(cuDevicePrimaryCtxGetState(device, flags, &is_active));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

PROVIDE(cudaDeviceEnablePeerAccess)(int peerDevice, unsigned flags) {
    CUcontext peer;
    TRY(rt_primary_context(peerDevice, &peer));
    return STATUS(cuCtxEnablePeerAccess(peer, flags));
}

PROVIDE(cudaDeviceDisablePeerAccess)(int peerDevice) {
    CUcontext peer;
    TRY(rt_primary_context(peerDevice, &peer));
    return STATUS(cuCtxDisablePeerAccess(peer));
}
