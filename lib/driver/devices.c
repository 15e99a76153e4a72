/* The simulated devices, and their attributes. */
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/text/text.h"
#include "driver/driver.h"
#include <stdlib.h>

static int architecture = 90;
static bool is_architecture_fixed;

int sim_architecture(void) {
    is_architecture_fixed = true;
    return architecture;
}

void sim_architecture_require(int required) {
    if (!is_architecture_fixed && required > architecture)
        architecture = required;
}

CUresult sim_check_device(CUdevice device) {
    return device >= 0 && device < cuw_sim_device_count() ? CUDA_SUCCESS
                                                          : CUDA_ERROR_INVALID_DEVICE;
}

static const struct {
    bool is_known;
    int value;
} attributes[] = {
#define ATTRIBUTE(number, name, value) [number] = {true, value},
#include "driver/attributes.def"
};

/* The limits for compute capabilities 11 and 12 are taken from the CUDA programming guide. */
int sim_attribute(CUdevice_attribute attribute) {
    CUW_ASSERT(attribute < CUW_COUNT(attributes) && attributes[attribute].is_known);
    int usual = attributes[attribute].value;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return sim_architecture() / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return sim_architecture() % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return sim_architecture() >= 110 ? 1536 : usual;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
        return sim_architecture() >= 110 ? 24 : usual;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return sim_architecture() >= 120 ? 100 << 10 : usual;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return sim_architecture() >= 120 ? 99 << 10 : usual;
    default:
        return usual;
    }
}

PROVIDE(cuDeviceGetAttribute)(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    TRY(sim_check_device(dev));
    NEED(pi && attrib < CUW_COUNT(attributes) && attributes[attrib].is_known);
    *pi = attrib == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? dev : sim_attribute(attrib);
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceComputeCapability)(int *major, int *minor, CUdevice dev) {
    TRY(sim_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev));
    return sim_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev);
}

PROVIDE(cuDeviceGetTexture1DLinearMaxWidth)
(size_t *maxWidthInElements, CUarray_format format, unsigned numChannels, CUdevice dev) {
    NEED(maxWidthInElements);
    *maxWidthInElements = (size_t)sim_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
    return sim_check_device(dev);
}

PROVIDE(cuDeviceGet)(CUdevice *device, int ordinal) {
    TRY(sim_check_device(ordinal));
    NEED(device);
    *device = ordinal;
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGetCount)(int *count) {
    NEED(count);
    *count = cuw_sim_device_count();
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGetName)(char *name, int len, CUdevice dev) {
    TRY(sim_check_device(dev));
    NEED(name && len > 0);
    cuw_text text = cuw_text_over(name, (size_t)len);
    cuw_text_add(&text, cuw_mode()->runs_kernels ? "cuwarden (kernels run on the CPU)"
                                                 : "cuwarden dry run (kernels do not run)");
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGetUuid_v2)(CUuuid *uuid, CUdevice dev) {
    TRY(sim_check_device(dev));
    NEED(uuid);
    *uuid = (CUuuid){{(char)(1 + dev)}};
    return CUDA_SUCCESS;
}
ALIAS(cuDeviceGetUuid, cuDeviceGetUuid_v2);

PROVIDE(cuDeviceTotalMem_v2)(size_t *bytes, CUdevice dev) {
    TRY(sim_check_device(dev));
    NEED(bytes);
    *bytes = cuw_options.host_capacity;
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGetPCIBusId)(char *pciBusId, int len, CUdevice dev) {
    TRY(sim_check_device(dev));
    NEED(pciBusId && len > 0);
    cuw_text text = cuw_text_over(pciBusId, (size_t)len);
    cuw_text_add(&text, "0000:%02x:00.0", (unsigned)dev);
    return CUDA_SUCCESS;
}

/* The id is bus:device.function, domain:bus:device, or domain:bus:device.function. */
PROVIDE(cuDeviceGetByPCIBusId)(CUdevice *dev, const char *pciBusId) {
    const char *colon = pciBusId ? strchr(pciBusId, ':') : NULL;
    NEED(colon);
    return sim_cuDeviceGet(dev,
                           (int)strtol(strchr(colon + 1, ':') ? colon + 1 : pciBusId, NULL, 16));
}

PROVIDE(cuDeviceCanAccessPeer)(int *canAccessPeer, CUdevice dev, CUdevice peerDev) {
    TRY(sim_check_device(dev));
    TRY(sim_check_device(peerDev));
    NEED(canAccessPeer);
    *canAccessPeer = dev != peerDev;
    return CUDA_SUCCESS;
}

/* All pairs of devices have performance rank 0, and support native atomic operations. */
PROVIDE(cuDeviceGetP2PAttribute)
(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice, CUdevice dstDevice) {
    TRY(sim_cuDeviceCanAccessPeer(value, srcDevice, dstDevice));
    if (!*value)
        return CUDA_ERROR_INVALID_DEVICE;
    *value = attrib >= CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED &&
             attrib <= CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED;
    return CUDA_SUCCESS;
}
