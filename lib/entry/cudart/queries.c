/* Queries about devices, pointers and the driver's entry points. */
#include "entry/cudart/cudart.h"

PROVIDE_WITHOUT_CONTEXT(cudaGetDeviceProperties)(struct cudaDeviceProp *prop, int device) {
#define PROPERTY(name, field) \
    {CU_DEVICE_ATTRIBUTE_##name, offsetof(struct cudaDeviceProp, field), sizeof prop->field},
    static const struct {
        CUdevice_attribute attribute;
        size_t offset, bytes;
    } fields[] = {
#include "entry/cudart/properties.def"
    };
    NEED(prop);
    memset(prop, 0, sizeof *prop);
    TRY(cuDeviceGetName(prop->name, sizeof prop->name, device));
    TRY(cuDeviceGetUuid_v2(&prop->uuid, device));
    for (size_t i = 0; i < CUW_COUNT(fields); i++) {
        int value;
        TRY(cuDeviceGetAttribute(&value, fields[i].attribute, device));
        size_t wide = (size_t)value;
        memcpy((char *)prop + fields[i].offset,
               fields[i].bytes == sizeof wide ? (void *)&wide : &value, fields[i].bytes);
    }
    return STATUS(cuDeviceTotalMem_v2(&prop->totalGlobalMem, device));
}

PROVIDE(cudaPointerGetAttributes)(struct cudaPointerAttributes *attributes, const void *ptr) {
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type, is_managed, device;
    NEED(attributes);
    TRY(cuPointerGetAttributes(CUW_COUNT(which), which, (void *[]){&type, &is_managed, &device},
                               (CUdeviceptr)ptr));
    *attributes = (struct cudaPointerAttributes){
        .type = is_managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type,
        .device = device,
        .devicePointer = type ? (void *)ptr : NULL,
        .hostPointer = type == CU_MEMORYTYPE_DEVICE && !is_managed ? NULL : (void *)ptr};
    return cudaSuccess;
}

static cudaError_t look_up(const char *symbol, void **function, unsigned version,
                           unsigned long long flags, enum cudaDriverEntryPointQueryResult *status) {
    NEED(version <= CUDART_VERSION);
    return STATUS(
        cuGetProcAddress_v2(symbol, function, (int)version,
                            flags || !rt_is_per_thread ? flags : cudaEnablePerThreadDefaultStream,
                            (CUdriverProcAddressQueryResult *)status));
}

PROVIDE_WITHOUT_CONTEXT(cudaGetDriverEntryPoint)
(const char *symbol, void **funcPtr, unsigned long long flags,
 enum cudaDriverEntryPointQueryResult *driverStatus) {
    return look_up(symbol, funcPtr, CUDART_VERSION, flags, driverStatus);
}

#if CUDART_VERSION >= 12050
PROVIDE_WITHOUT_CONTEXT(cudaGetDriverEntryPointByVersion)
(const char *symbol, void **funcPtr, unsigned cudaVersion, unsigned long long flags,
 enum cudaDriverEntryPointQueryResult *driverStatus) {
    return look_up(symbol, funcPtr, cudaVersion, flags, driverStatus);
}
#endif
