/* Uses the driver directly, and looks it up as the runtime does. Its kernels are given as PTX. */
#include "scenario.h"
#include <cuda.h>
#include <dlfcn.h>

static char host[2000];

static CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr block;
    REQUIRE(!cuMemAlloc(&block, bytes));
    return block;
}

static void upload_by_lookup(bool bug, int version, cuuint64_t flags, const char *symbol) {
    __typeof__(cuGetProcAddress) *lookup;
    __typeof__(cuMemcpyHtoD) *upload, *expected;
    *(void **)&expected = dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
    *(void **)&lookup = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    REQUIRE(lookup && !lookup("cuGetProcAddress", (void **)&lookup, 12000, 0, NULL));
    REQUIRE(!lookup("cuMemcpyHtoD", (void **)&upload, version, flags, NULL));
    CUdeviceptr block = allocate(1000);
    REQUIRE(upload == expected);
    REQUIRE(version < 3020 ||
            upload(block, host, 1000 + bug) == (bug ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS));
    REQUIRE(!cuMemFree(block));
}

SCENARIO(looked_up) {
    upload_by_lookup(bug, 12000, 0, "cuMemcpyHtoD_v2");
}

SCENARIO(looked_up_per_thread) {
    upload_by_lookup(bug, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
                     "cuMemcpyHtoD_v2_ptds");
}

SCENARIO(looked_up_unknown_version) {
    upload_by_lookup(bug, 2000, 0, "cuMemcpyHtoD");
}

SCENARIO(other_lookups_are_untouched) {
    REQUIRE(!cuMemFree(allocate(1)));
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    REQUIRE(!dlsym(libc, "cuMemAlloc_v2") && dlerror() && dlsym(libc, "cuserid"));
    REQUIRE(!dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemDiscardBatchAsync_v9"));
    /* For this program the next malloc is the first library's, and for that library it is not. */
    REQUIRE(dlsym(RTLD_NEXT, "malloc") != dlsym(libc, "malloc"));
}

SCENARIO(only_initialises) {
    REQUIRE(!cuDeviceGetCount(&(int){0}));
}

SCENARIO(word_fill) {
    CUdeviceptr block = allocate(1000);
    cuMemsetD32(block, 0, 250 + bug);
    REQUIRE(!cuMemFree(block));
}

SCENARIO(pitched_fill) {
    CUdeviceptr block;
    size_t pitch;
    REQUIRE(!cuMemAllocPitch(&block, &pitch, 100, 2, 4) && pitch == 512);
    cuMemsetD2D16Async(block + 2, pitch, 0, 255 + bug, 2, NULL);
    REQUIRE(!cuMemFree(block));
}

SCENARIO(offset_2d_copy) {
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = 10,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = allocate(1000),
                          .dstXInBytes = 90U + bug,
                          .dstY = 8,
                          .dstPitch = 100,
                          .WidthInBytes = 10,
                          .Height = 2};
    cuMemcpy2D(&copy);
    REQUIRE(!cuMemFree(copy.dstDevice));
}

SCENARIO(peer_copy) {
    CUdeviceptr to = allocate(1000), from = allocate(999U + !bug);
    cuMemcpyPeerAsync(to, NULL, from, NULL, 1000, NULL);
    REQUIRE(!cuMemFree(to) && !cuMemFree(from));
}

SCENARIO(freed_twice) {
    CUdeviceptr block = allocate(1 << 20), base;
    size_t bytes, held, freed, total;
    REQUIRE(!cuMemGetAddressRange(&base, &bytes, block + 5) && base == block && bytes == 1 << 20);
    REQUIRE(!cuMemGetInfo(&held, &total) && !cuMemFree(block) && !cuMemGetInfo(&freed, &total));
    REQUIRE(freed - held >= bytes && cuMemGetAddressRange(&base, &bytes, block));
    REQUIRE(!bug || cuMemFree(block) == CUDA_ERROR_INVALID_VALUE);
}

SCENARIO(live_at_reset) {
    CUdeviceptr block = allocate(1000);
    REQUIRE(bug || !cuMemFree(block));
    REQUIRE(!cuDevicePrimaryCtxReset(0));
}

SCENARIO(counted_calls) {
    CUdeviceptr block;
    REQUIRE(!cuMemAllocManaged(&block, 8, CU_MEM_ATTACH_GLOBAL));
    for (int i = 0; i < 2; i++)
        REQUIRE(!cuStreamAttachMemAsync(NULL, block, 0, CU_MEM_ATTACH_GLOBAL));
    REQUIRE(!cuMemFree(block));
}

/* Each kernel writes a byte at its first argument plus its second. */
static CUfunction kernel_named(const char *name, int parameters) {
    static char text[1 << 14];
    CUmodule module;
    CUfunction kernel;
    FILE *out = fmemopen(text, sizeof text, "w");
    fprintf(out, ".version 8.1\n.target sm_75\n.address_size 64\n.entry %s(.param .u64 p0", name);
    for (int i = 1; i < parameters; i++)
        fprintf(out, ", .param .u64 p%d", i);
    fputs(") {\n.reg .u64 a, b;\nld.param.u64 a, [p0];\nld.param.u64 b, [p1];\n"
          "add.u64 a, a, b;\nst.global.u8 [a], 1;\n}\n",
          out);
    REQUIRE(!fclose(out) && !cuModuleLoadData(&module, text) &&
            !cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static void launch_in(CUstream stream, const char *kernel, CUdeviceptr block, long offset) {
    static const char *last_name;
    static CUfunction last;
    void *parameters[] = {&block, &offset};
    if (kernel != last_name)
        last = kernel_named(last_name = kernel, 2);
    REQUIRE(!cuLaunchKernel(last, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL));
}

static CUstream new_stream(void) {
    CUstream stream;
    REQUIRE(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static void launch(const char *kernel, CUdeviceptr block, long offset) {
    launch_in(NULL, kernel, block, offset);
}

/* More launches lie between the two than the log holds. */
SCENARIO(fill_beside_an_old_kernel) {
    CUdeviceptr block = allocate(1000), other = allocate(1000);
    CUstream compute = CU_STREAM_PER_THREAD, transfer = new_stream();
    launch_in(compute, "old", block, 0);
    for (int i = 0; i < 3000; i++)
        launch_in(compute, "bystander", other, 0);
    REQUIRE(!cuMemsetD2D16Async(block, 1000, 0, 500, 1, bug ? transfer : compute));
    REQUIRE(!cuMemFree(block) && !cuMemFree(other));
}

SCENARIO(kernel_overflows) {
    CUdeviceptr block = allocate(1000), other = allocate(1000);
    launch("earlier", block, 0);
    REQUIRE(!cuCtxSynchronize());
    launch("guilty", block, 999 + bug);
    launch("bystander", other, 0);
    launch("later", block, 0);
    CUresult status = cuCtxSynchronize();
    REQUIRE(cuMemFree(block) == status && cuMemFree(other) == status);
}

SCENARIO(four_hundred_parameters) {
    CUdeviceptr block = allocate(1000), old = allocate(1000), zero = 0;
    void *parameters[400] = {&block};
    REQUIRE(!cuMemFree(old));
    for (int i = 1; i < 400; i++)
        parameters[i] = i > 300 ? &block : &zero;
    parameters[399] = bug ? &old : &block;
    REQUIRE(
        !cuLaunchKernel(kernel_named("long", 400), 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL));
    REQUIRE(!cuMemFree(block));
}

SCENARIO(array_needs_quarantined_memory) {
    CUarray array;
    CUDA_ARRAY_DESCRIPTOR about = {5000, 4000, CU_AD_FORMAT_FLOAT, 1};
    REQUIRE(!cuMemFree(allocate(100 << 20)) && !cuArrayCreate(&array, &about) &&
            !cuArrayDestroy(array));
}

SCENARIO(launch_is_refused) {
    CUdeviceptr block = allocate(8), offset = 0;
    cuLaunchKernel(kernel_named("wide", 2), 1, 1, 1, 1024U + bug, 1, 1, 0, NULL,
                   (void *[]){&block, &offset}, NULL);
    REQUIRE(!cuMemFree(block));
}

/* These came with CUDA 13.2, and so may be missing from the header. */
typedef CUresult newer_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static newer_call *newer(const char *symbol) {
    return (newer_call *)(uintptr_t)dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
}

SCENARIO(copy_with_attributes) {
    CUdeviceptr block = allocate(1000);
    newer("cuMemcpyWithAttributesAsync")(block, (uintptr_t)host, 1000U + bug, 0, 0);
    REQUIRE(!cuMemFree(block));
}

SCENARIO(volume_copy_with_attributes) {
    CUdeviceptr block = allocate(1000);
#if CUDA_VERSION >= 12080
    CUDA_MEMCPY3D_BATCH_OP copy = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{(uintptr_t)host}}},
                                   .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{block}}},
                                   .extent = {10, 10, 10U + bug}};
    newer("cuMemcpy3DWithAttributesAsync")((uintptr_t)&copy, 0, 0, 0, 0);
#endif
    REQUIRE(!cuMemFree(block));
}

static void do_nothing(void *unused) {
    (void)unused;
}

SCENARIO(newer_host_function_orders_work) {
    CUdeviceptr block = allocate(1000);
    CUstream first = new_stream(), second = new_stream();
    cuMemsetD2D16Async(block, 512, 0, 1, 1, first);
    if (!bug)
        newer("cuLaunchHostFunc_v2")((uintptr_t)first, (uintptr_t)do_nothing, 0, 0, 0);
    cuMemsetD2D16Async(block, 512, 0, 1, 1, second);
    REQUIRE(!cuMemFree(block));
}

SCENARIO(blocks_come_and_go) {
    CUdeviceptr first = allocate(1000), gone = allocate(1 << 20);
    launch("earlier", first, 0);
    REQUIRE(!cuMemFree(gone));
    launch("earlier", first, 0);
    CUdeviceptr block = allocate(1000);
    launch("guilty", block, 999 + bug);
    launch("later", block, 0);
    REQUIRE(!cuMemFree(first) && !cuMemFree(block));
}

static CUdeviceptr late_block;
static long late_offset;

static void overflows_at_exit_handler(void) {
    launch("guilty", late_block, late_offset);
    REQUIRE(!cuMemFree(late_block));
}

SCENARIO(overflows_at_exit) {
    REQUIRE(!cuCtxSynchronize() && !atexit(overflows_at_exit_handler));
    late_block = allocate(1000);
    late_offset = 999 + bug;
}

SCENARIO(kernel_underflows) {
    CUdeviceptr block = allocate(1000);
    launch("guilty", block, -bug);
    CUresult status = cuCtxSynchronize();
    REQUIRE(cuMemFree(block) == status);
}

SCENARIO(kernel_gets_freed_block) {
    CUdeviceptr old = allocate(1000), fresh = allocate(1000);
    launch("earlier", old, 8);
    REQUIRE(!cuMemFree(old));
    launch("guilty", bug ? old : fresh, 8);
    CUresult status = cuCtxSynchronize();
    REQUIRE(cuMemFree(fresh) == status);
}

SCENARIO(kernel_gets_host_memory) {
    CUdeviceptr block = allocate(1000);
    launch("guilty", bug ? (uintptr_t)host : block, 0);
    launch("later", block + 8, 0);
    REQUIRE(cuCtxSynchronize() == (bug ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS));
    REQUIRE(!cuMemFree(block) || bug);
}

int main(int argc, char **argv) {
    CUcontext context;
    REQUIRE(!cuInit(0) && argc > 1);
    if (strcmp(argv[1], "only_initialises") != 0)
        REQUIRE(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    return scenario_main(argc, argv);
}
