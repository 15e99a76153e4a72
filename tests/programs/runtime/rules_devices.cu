/* Scenarios in which streams, events, variables and memory belong to one of two devices. */
#include "../runtime.h"
#include <cuda.h>

__device__ int counter = 7;

static __global__ void count_up(int by) {
    counter += by;
}

static __global__ void copy_byte(char *to, const char *from) {
    *to = *from;
}

/* Makes a device current for as long as it lives. */
struct OnDevice {
    explicit OnDevice(int device) { MUST(cudaSetDevice(device)); }
    ~OnDevice() { cudaSetDevice(0); }
};

SCENARIO(launches_into_another_devices_stream) {
    Stream stream;
    OnDevice other(bug);
    count_up<<<1, 1, 0, stream>>>(1);
    REQUIRE(cudaGetLastError() == (bug ? cudaErrorInvalidResourceHandle : cudaSuccess));
    MUST(cudaStreamSynchronize(stream));
}

SCENARIO(records_another_devices_event) {
    cudaEvent_t event;
    MUST(cudaEventCreate(&event));
    OnDevice other(bug);
    Stream stream;
    REQUIRE(cudaEventRecord(event, stream) == (bug ? cudaErrorInvalidResourceHandle : cudaSuccess));
    MUST(cudaEventDestroy(event));
}

SCENARIO(waits_for_another_devices_event) {
    cudaEvent_t event;
    MUST(cudaEventCreate(&event));
    count_up<<<1, 1>>>(1);
    MUST(cudaEventRecord(event));
    OnDevice other(1);
    Stream stream;
    MUST(cudaStreamWaitEvent(stream, event));
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaEventQuery(event));
    MUST(cudaEventDestroy(event));
}

SCENARIO(each_device_has_its_variables) {
    for (int device = 0; device < 2; device++) {
        OnDevice current(device);
        int value;
        count_up<<<1, 1>>>(device + 1);
        MUST(cudaMemcpyFromSymbol(&value, counter, sizeof value));
        REQUIRE(value == 8 + device);
    }
}

static void read_from_device_1(const char *block) {
    OnDevice other(1);
    Device result;
    copy_byte<<<1, 1>>>(result, block);
    cudaDeviceSynchronize();
}

static cudaError_t let_device_1_see_device_0() {
    OnDevice other(1);
    return cudaDeviceEnablePeerAccess(0, 0);
}

SCENARIO(reads_without_peer_access) {
    Device block;
    MUST(bug ? cudaDeviceEnablePeerAccess(1, 0) : let_device_1_see_device_0());
    read_from_device_1(block);
}

SCENARIO(peer_access_is_enabled_once) {
    REQUIRE(cudaDeviceDisablePeerAccess(1) == cudaErrorPeerAccessNotEnabled);
    MUST(cudaDeviceEnablePeerAccess(1, 0));
    REQUIRE(cudaDeviceEnablePeerAccess(1, 0) == cudaErrorPeerAccessAlreadyEnabled);
    MUST(cudaDeviceDisablePeerAccess(1));
}

/* Peer access does not open a pool. */
SCENARIO(reads_a_closed_pool) {
    cudaMemPool_t pool;
    char *block;
    MUST(let_device_1_see_device_0());
    MUST(cudaDeviceGetDefaultMemPool(&pool, 0));
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    if (!bug)
        MUST(cudaMemPoolSetAccess(pool, &access, 1));
    MUST(cudaMallocAsync(&block, SIZE, 0));
    MUST(cudaMemset(block, 0, SIZE));
    MUST(cudaDeviceSynchronize());
    read_from_device_1(block);
    MUST(cudaFree(block));
}

SCENARIO(reads_a_graphs_closed_block) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    cudaMemAllocNodeParams block = {{cudaMemAllocationTypePinned}, &access, !bug, SIZE};
    block.poolProps.location.type = cudaMemLocationTypeDevice;
    MUST(cudaGraphCreate(&graph, 0));
    MUST(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &block));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, 0));
    MUST(cudaMemset(block.dptr, 0, SIZE));
    MUST(cudaDeviceSynchronize());
    read_from_device_1((char *)block.dptr);
    REQUIRE(!cudaFree(block.dptr) && !cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph));
}

SCENARIO(pools_keep_their_location) {
    for (bool is_on_host : {false, true}) {
        cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
        properties.location.type =
            is_on_host ? cudaMemLocationTypeHostNuma : cudaMemLocationTypeDevice;
        properties.location.id = !is_on_host;
        cudaMemPool_t pool;
        cudaPointerAttributes attributes;
        char *block;
        MUST(cudaMemPoolCreate(&pool, &properties));
        MUST(cudaMallocFromPoolAsync(&block, SIZE, pool, 0));
        MUST(cudaDeviceSynchronize());
        MUST(cudaPointerGetAttributes(&attributes, block));
        if (is_on_host)
            memset(block, 1, SIZE);
        REQUIRE(is_on_host ? attributes.type == cudaMemoryTypeHost
                           : attributes.type == cudaMemoryTypeDevice && attributes.device == 1);
        MUST(cudaFree(block));
        MUST(cudaMemPoolDestroy(pool));
    }
}

/* A granule of device 0, which is mapped for as long as this lives. */
struct Mapping {
    CUdeviceptr address;
    size_t bytes;
    Mapping(CUmemGenericAllocationHandle memory, size_t size, int devices) : bytes(size) {
        CUmemAccessDesc access[2] = {
            {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
            {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
        REQUIRE(!cuMemAddressReserve(&address, bytes, 0, 0, 0));
        REQUIRE(!cuMemMap(address, bytes, 0, memory, 0));
        REQUIRE(!cuMemSetAccess(address, bytes, access, devices));
    }
    ~Mapping() {
        cuMemUnmap(address, bytes);
        cuMemAddressFree(address, bytes);
    }
    operator char *() const { return (char *)address; }
};

static CUmemGenericAllocationHandle create_granule(size_t *bytes) {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    CUmemGenericAllocationHandle memory;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    MUST(cudaSetDevice(0));
    REQUIRE(!cuMemGetAllocationGranularity(bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    REQUIRE(!cuMemCreate(&memory, *bytes, &properties, 0));
    return memory;
}

SCENARIO(reads_a_closed_mapping) {
    size_t bytes;
    CUmemGenericAllocationHandle memory = create_granule(&bytes);
    Mapping mapping(memory, bytes, bug ? 1 : 2);
    REQUIRE(!cuMemRelease(memory));
    MUST(cudaMemset(mapping, 0, bytes));
    MUST(cudaDeviceSynchronize());
    read_from_device_1(mapping);
}

SCENARIO(memory_keeps_its_contents_between_mappings) {
    size_t bytes;
    char value = 0;
    CUmemGenericAllocationHandle memory = create_granule(&bytes);
    {
        Mapping first(memory, bytes, 1);
        poke<<<1, 1>>>(first, 100);
        MUST(cudaDeviceSynchronize());
    }
    Mapping second(memory, bytes, 1);
    MUST(cudaMemcpy(&value, second + 100, 1, TO_HOST));
    REQUIRE(value == 1 && !cuMemRelease(memory));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
