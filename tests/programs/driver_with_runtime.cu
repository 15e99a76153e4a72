/* Calls of the driver beside the shared runtime. */
#include "runtime.h"
#include <cuda.h>
#include <dlfcn.h>

#define DRIVER(call) REQUIRE((call) == CUDA_SUCCESS)

SCENARIO(devices_and_contexts) {
    int count, device, warp;
    char name[8];
    CUcontext primary, current;
    const char *text;
    DRIVER(cuInit(0));
    REQUIRE(!cuDeviceGetCount(&count) && !cuDeviceGet(&device, count - 1));
    REQUIRE(cuDeviceGet(&warp, count) == CUDA_ERROR_INVALID_DEVICE && !cudaGetLastError());
    REQUIRE(!cuDeviceGetName(name, sizeof name, device) && strlen(name) == sizeof name - 1);
    REQUIRE(!cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device) && warp == 32);
    MUST(cudaSetDevice(0));
    REQUIRE(!cuDevicePrimaryCtxRetain(&primary, device) && !cuCtxPushCurrent(primary));
    REQUIRE(!cudaGetDevice(&device) && device == count - 1);
    REQUIRE(!cuCtxPopCurrent(&current) && current == primary);
    REQUIRE(!cuCtxGetDevice(&device) && device == 0 && !cuDevicePrimaryCtxRelease(count - 1));
    REQUIRE(!cuGetErrorName(CUDA_ERROR_NOT_READY, &text) && !strcmp(text, "CUDA_ERROR_NOT_READY"));
    DRIVER(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    REQUIRE(!strcmp(text, "out of memory"));
}

SCENARIO(driver_fills_the_runtimes_block) {
    Array<unsigned> words(4);
    CUdeviceptr start = (CUdeviceptr)words.at;
    Stream stream(0);
    DRIVER(cuMemsetD32(start, 0x01020304, 4));
    DRIVER(cuMemsetD16(start + 2, 0xaabb, 2));
    DRIVER(cuCtxSynchronize());
    DRIVER(cuMemsetD2D8Async(start + 8, 4, 0xcc, 1, 2, stream));
    DRIVER(cuStreamSynchronize(stream));
    REQUIRE(words.get(0) == 0xaabb0304 && words.get(1) == 0x0102aabb && words.get(3) == 0x010203cc);
    REQUIRE(cuMemsetD32(start + 2, 0, 1) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!cuMemsetD32(start, 0, 4 + bug) || bug);
}

SCENARIO(drivers_block_is_described) {
    CUdeviceptr block, base;
    size_t bytes;
    unsigned type;
    char host[8] = "abcdefg";
    MUST(cudaFree(0));
    DRIVER(cuMemAlloc(&block, SIZE));
    REQUIRE(!cuMemGetAddressRange(&base, &bytes, block + 7) && base == block && bytes == SIZE);
    DRIVER(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, block));
    REQUIRE(type == CU_MEMORYTYPE_DEVICE);
    REQUIRE(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)host));
    DRIVER(cuMemcpyHtoD(block, host, 8));
    CUDA_MEMCPY2D rows = {};
    rows.srcMemoryType = CU_MEMORYTYPE_DEVICE, rows.srcDevice = block, rows.srcPitch = 4;
    rows.dstMemoryType = CU_MEMORYTYPE_HOST, rows.dstHost = host, rows.dstPitch = 2;
    rows.srcXInBytes = 1, rows.WidthInBytes = rows.Height = 2;
    REQUIRE(!cuMemcpy2DUnaligned(&rows) && !strcmp(host, "bcfgefg"));
    REQUIRE(bug || !cuMemFree(block));
}

SCENARIO(entry_points_are_checked) {
    Device block;
    REQUIRE(!driver_function<decltype(cuInit)>("cuNothing") &&
            !driver_function<decltype(cuCtxSynchronize)>("cuCtxSynchronize")());
    REQUIRE(!driver_function<decltype(cuMemsetD8)>("cuMemsetD8")((CUdeviceptr)block.at, 1,
                                                                 SIZE + bug) ||
            bug);
}

SCENARIO(exports_a_block) {
    Device block;
    CUipcMemHandle handle;
    REQUIRE(!bug || cuIpcGetMemHandle(&handle, (CUdeviceptr)block.at) == CUDA_ERROR_NOT_SUPPORTED);
}

/* The environment names it, so that this program builds without the library. */
static void *foreign_function() {
    MUST(cudaFree(0));
    void *library = dlopen(getenv("LIBRARY"), RTLD_NOW);
    REQUIRE(library);
    return dlsym(library, getenv("FUNCTION"));
}

/* The arguments suit cufftPlan1d, and any function that only makes a handle. */
SCENARIO(starts_a_library) {
    void *handle;
    auto start = (int (*)(void *))foreign_function();
    REQUIRE(!bug || start(&handle));
}

SCENARIO(probes_for_a_gpu) {
    REQUIRE(((int (*)())foreign_function())());
}

SCENARIO(advice_reads_back) {
    char *block;
    int value, users[3];
    const size_t page = 1 << 16;
    MUST(cudaMallocManaged(&block, 2 * page));
#if CUDART_VERSION >= 13000
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
#else
    int device = 0;
#endif
    MUST(cudaMemAdvise(block, page, cudaMemAdviseSetReadMostly, device));
    MUST(cudaMemAdvise(block, 2 * page, cudaMemAdviseSetAccessedBy, device));
    const cudaMemRangeAttribute mostly = cudaMemRangeAttributeReadMostly;
    REQUIRE(!cudaMemRangeGetAttribute(&value, 4, mostly, block, page) && value == 1);
    REQUIRE(!cudaMemRangeGetAttribute(&value, 4, mostly, block, 2 * page) && value == 0);
    MUST(cudaMemRangeGetAttribute(users, sizeof users, cudaMemRangeAttributeAccessedBy, block,
                                  page));
    REQUIRE(users[0] == 0 && users[1] == cudaInvalidDeviceId && !cudaFree(block));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
