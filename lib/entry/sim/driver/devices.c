/* Versions, the names of statuses, devices and their primary contexts. */
#include "base/text.h"
#include "device/sim/transfer.h"
#include "entry/sim/driver/driver.h"
#include <string.h>

PROVIDED CUresult cuDriverGetVersion(int *driverVersion) {
    return driverVersion ? (CUresult)cudaDriverGetVersion(driverVersion) : CUDA_ERROR_INVALID_VALUE;
}

PROVIDED CUresult cuGetErrorName(CUresult error, const char **pStr) {
#define STATUS(name) [name] = #name,
    static const char *const names[] = {
#include "driver_statuses.def"
    };
    *pStr = error < CUW_COUNT(names) ? names[error] : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

PROVIDED CUresult cuGetErrorString(CUresult error, const char **pStr) {
    CUresult result = cuGetErrorName(error, pStr);
    if (!result)
        *pStr = cudaGetErrorString((cudaError_t)error);
    return result;
}

static cudaError_t check_device(int device) {
    int unused;
    return cudaDeviceGetAttribute(&unused, cudaDevAttrWarpSize, device);
}

/* Gives an answer that holds if the device exists. */
static cudaError_t answer(int device, void *into, const void *value, size_t bytes) {
    cudaError_t error = into ? check_device(device) : cudaErrorInvalidValue;
    if (into && !error)
        memcpy(into, value, bytes);
    return error;
}

static struct cudaDeviceProp properties_of(int device) {
    struct cudaDeviceProp properties = {0};
    cudaGetDeviceProperties(&properties, device);
    return properties;
}

static cudaError_t get_name(char *name, int length, int device) {
    if (!name || length <= 0)
        return cudaErrorInvalidValue;
    struct cudaDeviceProp properties = properties_of(device);
    cuw_text text = cuw_text_over(name, (size_t)length);
    cuw_text_add(&text, "%s", properties.name);
    return check_device(device);
}

static cudaError_t get_uuid(CUuuid *uuid, int device) {
    CUuuid found = properties_of(device).uuid;
    return answer(device, uuid, &found, sizeof found);
}

static cudaError_t get_capability(int *major, int *minor, int device) {
    cudaError_t error = cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, device);
    return error ? error : cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, device);
}

PROVIDED CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    return TRANSLATE(answer(ordinal, device, &ordinal, sizeof ordinal));
}

PROVIDED CUresult cuDeviceGetCount(int *count) {
    return TRANSLATE(cudaGetDeviceCount(count));
}

PROVIDED CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    return TRANSLATE(get_name(name, len, dev));
}

PROVIDED CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
    return TRANSLATE(get_uuid(uuid, dev));
}

#if CUDA_VERSION < 13000
PROVIDED CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev) {
    return TRANSLATE(get_uuid(uuid, dev));
}
#endif

PROVIDED CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    return TRANSLATE(
        answer(dev, bytes, &(size_t){properties_of(dev).totalGlobalMem}, sizeof *bytes));
}

PROVIDED CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    return TRANSLATE(cudaDeviceGetAttribute(pi, (enum cudaDeviceAttr)attrib, dev));
}

PROVIDED CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice dev) {
    return TRANSLATE(get_capability(major, minor, dev));
}

PROVIDED CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev) {
    return TRANSLATE(cudaDeviceGetPCIBusId(pciBusId, len, dev));
}

PROVIDED CUresult cuDeviceGetByPCIBusId(CUdevice *dev, const char *pciBusId) {
    return TRANSLATE(cudaDeviceGetByPCIBusId(dev, pciBusId));
}

PROVIDED CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev) {
    return TRANSLATE(cudaDeviceCanAccessPeer(canAccessPeer, dev, peerDev));
}

PROVIDED CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib,
                                          CUdevice srcDevice, CUdevice dstDevice) {
    return TRANSLATE(
        cudaDeviceGetP2PAttribute(value, (enum cudaDeviceP2PAttr)attrib, srcDevice, dstDevice));
}

/* The runtime holds every primary context, and always has one current. */
static int current_device(void) {
    int device = 0;
    cudaGetDevice(&device);
    return device;
}

static cudaError_t give_context(CUcontext *context, int device) {
    CUcontext found = sim_context_of(device);
    return answer(device, context, &found, sizeof(CUcontext));
}

static cudaError_t make_current(CUcontext context) {
    return context && cudaSetDevice(sim_device_of(context)) ? cudaErrorDeviceUninitialized
                                                            : cudaSuccess;
}

/* Makes a call with another device current. */
static cudaError_t on_device(int device, cudaError_t (*call)(void)) {
    int current = current_device();
    cudaError_t error = cudaSetDevice(device);
    error = error ? error : call();
    cudaSetDevice(current);
    return error;
}

static cudaError_t get_state(int device, unsigned *flags, int *active) {
    cudaError_t error =
        flags ? answer(device, active, &(int){1}, sizeof *active) : cudaErrorInvalidValue;
    if (flags && !error)
        *flags = cuw_sim_device_flags[device];
    return error;
}

/* The devices whose contexts pushes have covered. */
static _Thread_local int covered[64];
static _Thread_local size_t depth;

static cudaError_t push(CUcontext context) {
    if (depth == CUW_COUNT(covered))
        return cuw_sim_unsupported("a stack of more than 64 contexts");
    covered[depth] = current_device();
    cudaError_t error = context ? make_current(context) : cudaErrorInvalidValue;
    depth += !error;
    return error;
}

static cudaError_t pop(CUcontext *context) {
    if (context)
        *context = sim_context_of(current_device());
    return depth ? cudaSetDevice(covered[--depth]) : cudaSuccess;
}

PROVIDED CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    return TRANSLATE(give_context(pctx, dev));
}

PROVIDED CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    return TRANSLATE(check_device(dev));
}

PROVIDED CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
    return TRANSLATE(on_device(dev, cudaDeviceReset));
}

PROVIDED CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags) {
    return TRANSLATE(cudaInitDevice(dev, flags, cudaInitDeviceFlagsAreValid));
}

PROVIDED CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
    return TRANSLATE(get_state(dev, flags, active));
}

PROVIDED CUresult cuCtxGetCurrent(CUcontext *pctx) {
    return TRANSLATE(give_context(pctx, current_device()));
}

PROVIDED CUresult cuCtxSetCurrent(CUcontext ctx) {
    return TRANSLATE(make_current(ctx));
}

PROVIDED CUresult cuCtxPushCurrent(CUcontext ctx) {
    return TRANSLATE(push(ctx));
}

PROVIDED CUresult cuCtxPopCurrent(CUcontext *pctx) {
    return TRANSLATE(pop(pctx));
}

PROVIDED CUresult cuCtxGetDevice(CUdevice *device) {
    return TRANSLATE(cudaGetDevice(device));
}

PROVIDED CUresult cuCtxSynchronize(void) {
    return TRANSLATE(cudaDeviceSynchronize());
}

#if CUDA_VERSION >= 13000
static int device_or_current(CUcontext context) {
    return context ? sim_device_of(context) : current_device();
}

PROVIDED CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx) {
    return TRANSLATE(
        answer(device_or_current(ctx), device, &(int){device_or_current(ctx)}, sizeof *device));
}

PROVIDED CUresult cuCtxSynchronize_v2(CUcontext ctx) {
    return TRANSLATE(on_device(device_or_current(ctx), cudaDeviceSynchronize));
}
#endif

PROVIDED CUresult cuCtxGetFlags(unsigned *flags) {
    return TRANSLATE(cudaGetDeviceFlags(flags));
}

PROVIDED CUresult cuCtxSetFlags(unsigned flags) {
    return TRANSLATE(cudaSetDeviceFlags(flags));
}

PROVIDED CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit) {
    return TRANSLATE(cudaDeviceGetLimit(pvalue, (enum cudaLimit)limit));
}

PROVIDED CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    return TRANSLATE(cudaDeviceSetLimit((enum cudaLimit)limit, value));
}

PROVIDED CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    return TRANSLATE(cudaDeviceGetStreamPriorityRange(leastPriority, greatestPriority));
}

PROVIDED CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags) {
    return TRANSLATE(cudaDeviceEnablePeerAccess(sim_device_of(peerContext), Flags));
}

PROVIDED CUresult cuCtxDisablePeerAccess(CUcontext peerContext) {
    return TRANSLATE(cudaDeviceDisablePeerAccess(sim_device_of(peerContext)));
}
