/* Calls of devices, contexts, modules and launches, for statuses.cu. */
#include "statuses.h"

static __global__ void empty() {}
static __global__ void opted_in() {}
static __global__ void __launch_bounds__(64) bounded() {}
static __global__ void __cluster_dims__(2) paired() {}
#if CUDART_VERSION >= 13000
static __global__ void __block_size__((64, 1, 1)) sized() {}
static __global__ void __block_size__((64, 1, 1), (2, 1, 1)) sized_and_paired() {}
#else
#define sized empty
#define sized_and_paired empty
#endif

static __global__ void with_shared_memory(int *out) {
    __shared__ int tile[1000];
    tile[threadIdx.x] = 1;
    __syncthreads();
    if (out)
        *out = tile[*out];
}

static __global__ void with_many_registers(double *state) {
    double values[48];
    for (int i = 0; state && i < 1; i++) {
#pragma unroll
        for (int v = 0; v < 48; v++)
            values[v] = state[v];
        for (int step = 0; step < state[99]; step++)
#pragma unroll
            for (int v = 0; v < 48; v++)
                values[v] = 1 + fmin(values[v], values[(v + 7) % 48]);
#pragma unroll
        for (int v = 0; v < 48; v++)
            state[v] = values[v];
    }
}

static void *null_pointer, *null_argument[] = {&null_pointer};

SINGLE(launch_shape, 10) {
    const void *kernel = pick<const void *>(
        v, {(void *)empty, (void *)empty, (void *)empty, (void *)bounded, (void *)bounded,
            (void *)with_many_registers, (void *)with_many_registers, (void *)with_shared_memory,
            NULL, o.heap});
    return cudaLaunchKernel(kernel, v != 0, pick(v, {1, 0, 1025, 64, 65, 256, 1024, 1, 1, 1}),
                            null_argument, v == 7 ? 46000 : 0);
}

SINGLE(launch_in_the_driver, 6) {
    cudaFunction_t kernel;
    MUST(cudaGetFuncBySymbol(&kernel, v < 4 ? (void *)bounded : (void *)with_many_registers));
    return cuLaunchKernel(v == 3 ? NULL : kernel, v != 0, 1, 1, pick(v, {1, 65, 1025, 1, 1024, 1}),
                          1, 1, 0, NULL, v == 5 ? NULL : null_argument, NULL);
}

SINGLE(launch_fixed, 9) {
    return cudaLaunchKernel(pick(v / 3, {paired, sized, sized_and_paired}), pick(v, {2, 3, 2}),
                            pick(v, {1, 1, v < 3 ? 2 : 64}), NULL);
}

SINGLE(launch_fixed_wrongly, 2) {
    return cudaLaunchKernel(v ? sized : sized_and_paired, 2, 32, NULL);
}

SINGLE(launch_cluster, 8) {
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {pick(v, {2U, 3U, 8U, 16U, 64U, 0U, 4U, 16U}), 1, 1};
    cudaLaunchConfig_t config = {64, 1, 0, NULL, &cluster, 1};
    REQUIRE(v != 7 ||
            !cudaFuncSetAttribute(opted_in, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    return cudaLaunchKernelEx(&config, v == 6 ? paired : v == 7 ? opted_in : empty);
}

SINGLE(launch_cooperative, 2) {
    return cudaLaunchCooperativeKernel(empty, v ? 100000 : 4, 32, NULL);
}

SINGLE(shared_memory_limit, 4) {
    int bytes = pick(v, {100 << 10, 227 << 10, (227 << 10) + 1, -1});
    cudaError_t status =
        cudaFuncSetAttribute(opted_in, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    return status ? -status : cudaLaunchKernel(opted_in, 1, 1, NULL, bytes);
}

SINGLE(occupancy, 8) {
    int blocks;
    const void *kernel = v == 5   ? (void *)bounded
                         : v == 6 ? (void *)with_shared_memory
                                  : (void *)empty;
    cudaError_t status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, kernel, pick(v, {32, 200, 32, 2000, 0, 128, 32, 32}),
        pick(v, {0, 0, 100 << 10, 0, 0, 0, 10000, 40000}));
    return value_or(status, blocks);
}

SINGLE(kernel_attribute, 7) {
    cudaFuncAttributes found;
    cudaError_t status = cudaFuncGetAttributes(&found, v == 6   ? (void *)o.heap
                                                       : v == 5 ? (void *)paired
                                                       : v == 4 ? (void *)bounded
                                                                : (void *)with_shared_memory);
    return value_or(status,
                    pick<long>(v, {(long)found.sharedSizeBytes, found.maxDynamicSharedSizeBytes,
                                   found.preferredShmemCarveout, found.binaryVersion,
                                   found.maxThreadsPerBlock, found.requiredClusterWidth}));
}

SINGLE(no_such_device, 6) {
    int number;
    cudaDeviceProp properties;
    return v == 0   ? cudaSetDevice(99)
           : v == 1 ? cudaGetDeviceProperties(&properties, -1)
           : v == 2 ? cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 99)
           : v == 3 ? cudaDeviceGetAttribute(&number, (cudaDeviceAttr)999, 0)
           : v == 4 ? cudaDeviceCanAccessPeer(&number, 0, 99)
                    : cudaDeviceEnablePeerAccess(99, 0);
}

SINGLE(own_peer, 3) {
    int can;
    return v == 0   ? cudaDeviceEnablePeerAccess(0, 0)
           : v == 1 ? cudaDeviceDisablePeerAccess(0)
                    : value_or(cudaDeviceCanAccessPeer(&can, 0, 0), can);
}

SINGLE(limit, 8) {
    size_t value;
    if (v > 5)
        return cudaDeviceSetLimit(v == 6 ? cudaLimitStackSize : (cudaLimit)99, 1 << 20);
    return value_or(cudaDeviceGetLimit(&value, (cudaLimit)pick(v, {0, 2, 3, 4, 5, 99})), value);
}

SINGLE(device_flags, 2) {
    unsigned flags;
    return v ? cudaSetDeviceFlags(0x4000) : value_or(cudaGetDeviceFlags(&flags), flags);
}

SINGLE(without_a_context, 6) {
    CUcontext popped, none;
    CUdeviceptr block;
    CUdevice device;
    CUstream stream;
    REQUIRE(!cuCtxPopCurrent(&popped));
    CUresult status = v == 0   ? cuMemAlloc(&block, 8)
                      : v == 1 ? cuCtxGetDevice(&device)
                      : v == 2 ? cuCtxPopCurrent(&none)
                      : v == 3 ? cuStreamCreate(&stream, 0)
                      : v == 4 ? cuStreamSynchronize(o.streams[0])
                               : cuEventQuery(o.events[0]);
    REQUIRE(!cuCtxPushCurrent(popped));
    return status;
}

SINGLE(in_another_context, 5) {
    CUcontext other;
    cudaFunction_t kernel;
    MUST(cudaGetFuncBySymbol(&kernel, (void *)empty));
#if CUDA_VERSION >= 13000
    REQUIRE(!cuCtxCreate(&other, NULL, 0, 0));
#else
    REQUIRE(!cuCtxCreate(&other, 0, 0));
#endif
    CUresult status = v == 0   ? cuEventRecord(o.events[0], NULL)
                      : v == 1 ? cuEventRecord(o.events[0], o.streams[0])
                      : v == 2 ? cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL)
                      : v == 3 ? (CUresult)cudaLaunchKernel(empty, 1, 1, NULL, 0, o.streams[0])
                               : cuMemsetD8Async((CUdeviceptr)o.device, 0, 8, o.streams[0]);
    REQUIRE(!cuCtxDestroy(other));
    return status;
}

SINGLE(module, 7) {
    static const char text[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                               ".global .u32 count;\n.entry work() { ret; }\n";
    CUmodule module;
    CUfunction kernel;
    size_t bytes;
    if (v > 3)
        return v == 4 ? cuModuleLoad(&module, "/no/such/file")
                      : cuModuleLoadData(&module, v == 5 ? "no image"
                                                         : ".version 8.0\n.target sm_75\n.entry {");
    REQUIRE(!cuModuleLoadData(&module, text));
    long answer =
        v < 2 ? cuModuleGetFunction(&kernel, module, v ? "count" : "work")
              : value_or(cuModuleGetGlobal(NULL, &bytes, module, v == 2 ? "count" : "work"), bytes);
    REQUIRE(!cuModuleUnload(module));
    return answer;
}
