/* What programs do around their CUDA calls, and the rarer ways to order work. */
#include "../runtime.h"
#include <atomic>
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <functional>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static __global__ void nothing() {}

static int null_device;

static void write_nothing(int) {
    REQUIRE(write(null_device, "", 1) == 1);
}

SCENARIO(timer_writes_while_watches_come_and_go) {
    Device device;
    Pinned host;
    null_device = open("/dev/null", O_WRONLY);
    signal(SIGALRM, write_nothing);
    ualarm(100, 100);
    for (int step = 0; step < 3000; step++) {
        MUST(cudaMemcpyAsync(device, host, SIZE, TO_DEVICE));
        for (int i = 0; i < 30; i++)
            write_nothing(0);
        MUST(cudaStreamSynchronize(0));
    }
    ualarm(0, 0);
}

static void *calls_on_a_small_stack(void *bug) {
    Device device;
    Heap host;
    poke<<<1, 1>>>(device, 0);
    cudaMemcpy(host, device, SIZE + (bug != NULL), TO_HOST);
    return NULL;
}

SCENARIO(small_stack) {
    pthread_attr_t attributes;
    pthread_t thread;
    calls_on_a_small_stack(NULL); /* CUDA's own start needs more */
    REQUIRE(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 32 << 10));
    REQUIRE(!pthread_create(&thread, &attributes, calls_on_a_small_stack, bug ? &thread : NULL));
    pthread_join(thread, NULL);
}

static void map_on_demand(int, siginfo_t *fault, void *) {
    if (mprotect((void *)((uintptr_t)fault->si_addr / 4096 * 4096), 4096, PROT_READ | PROT_WRITE))
        _exit(0);
}

SCENARIO(own_pages_where_a_block_was) {
    const size_t bytes = 400 << 20;
    struct sigaction action = {};
    action.sa_sigaction = map_on_demand;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, NULL);
    char *old = Pinned(bytes).at;
    if (!bug)
        old = (char *)mmap(old, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)(old + bytes / 2) = 1;
}

SCENARIO(two_uploads_of_one_buffer) {
    Device a(1 << 16), b(1 << 16);
    Pinned host(1 << 16);
    Stream first, second;
    MUST(cudaMemcpyAsync(a, host, 1 << 16, TO_DEVICE, first));
    MUST(cudaMemcpyAsync(b, host + 8192, 16384, TO_DEVICE, second));
    MUST(cudaStreamSynchronize(second));
    REQUIRE(bug || !cudaStreamSynchronize(first));
    *(volatile char *)(host + 12288) = 1;
}

SCENARIO(every_kind_of_output) {
    Device device;
    Pinned host;
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    iovec parts[] = {{ends, 1}, {host.at, 99}};
    msghdr message = {};
    message.msg_iov = parts, message.msg_iovlen = 2;
    FILE *file = tmpfile();
    std::ofstream stream("/proc/self/fd/" + std::to_string(fileno(file)));
    std::function<bool()> calls[] = {
        [&] { return writev(ends[0], parts, 2) == 100; },
        [&] { return send(ends[0], host, 100, 0) == 100; },
        [&] { return sendmsg(ends[0], &message, 0) == 100; },
        [&] { return recv(ends[1], host, 100, 0) == 100; },
        [&] { return readv(ends[1], parts + 1, 1) == 99; },
        [&] { return pwritev(fileno(file), parts, 2, 0) == 100; },
        [&] { return stream.write(host, SIZE).flush().good(); },
    };
    for (auto &call : calls) {
        MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST));
        REQUIRE(bug || !cudaStreamSynchronize(0));
        REQUIRE(call());
        MUST(cudaStreamSynchronize(0));
    }
}

SCENARIO(blocking_copies_made_synchronous) {
    MUST(cudaSetDeviceFlags(bug ? 0 : cudaDeviceSyncMemops));
    Device a, b;
    MUST(cudaMemset(a, 1, SIZE));
    MUST(cudaMemcpyAsync(b, a, SIZE, ON_DEVICE, Stream()));
}

template <class Function> static Function *driver(const char *symbol) {
    return (Function *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
}
#define DRIVER(name) driver<decltype(name)>(#name)

SCENARIO(one_block_made_synchronous) {
    Device a, b;
    unsigned on = !bug;
    REQUIRE(
        !DRIVER(cuPointerSetAttribute)(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)a.at));
    MUST(cudaMemset(a, 1, SIZE));
    MUST(cudaMemcpyAsync(b, a, SIZE, ON_DEVICE, Stream()));
}

SCENARIO(peer_copy_within_a_device) {
    Device a, b;
    Stream before, after;
    MUST(cudaMemsetAsync(a, 1, SIZE, before));
    MUST(bug ? cudaMemcpy(b, a, SIZE, ON_DEVICE) : cudaMemcpyPeer(b, 0, a, 0, SIZE));
    MUST(cudaMemsetAsync(b, 2, SIZE, after));
}

SCENARIO(launch_attribute_records_the_event) {
    for (int id : {(int)cudaLaunchAttributeProgrammaticEvent, 12 /* launch completion */}) {
        Device block;
        Stream first, second;
        cudaLaunchAttribute attribute = {(cudaLaunchAttributeID)id};
        cudaEvent_t &event = attribute.val.programmaticEvent.event;
        MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        MUST(cudaMemsetAsync(block, 1, SIZE, first));
        cudaLaunchConfig_t config = {1, 1, 0, first, &attribute, !bug};
        MUST(cudaLaunchKernelEx(&config, nothing));
        MUST(cudaStreamWaitEvent(second, event));
        MUST(cudaMemsetAsync(block, 2, SIZE, second));
    }
}

SCENARIO(batch_reads_its_source_in_the_call) {
    Device device, other;
    Pinned host;
    Stream stream, second;
#if CUDART_VERSION >= 13000
    void *to[] = {other.at, device.at};
    const void *from[] = {host + 8, host.at};
    size_t sizes[] = {8, 8}, firsts[] = {0, 1};
    cudaMemcpyAttributes attributes[2] = {};
    attributes[0].srcAccessOrder = attributes[1].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    if (!bug)
        attributes[1].srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
    MUST(cudaMemcpyBatchAsync(to, from, sizes, 2, attributes, firsts, 2, stream));
#else
    REQUIRE(!bug || !cudaMemcpyAsync(device, host, 8, TO_DEVICE, stream));
#endif
    MUST(cudaMemcpyAsync(host, device + 8, 8, TO_HOST, second));
}

SCENARIO(green_context_shares_the_primary_one) {
#if CUDA_VERSION >= 12040
    Device block;
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context, primary;
    unsigned groups = 1;
    REQUIRE(!DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    REQUIRE(!DRIVER(cuDevSmResourceSplitByCount)(&part, &groups, &whole, NULL, 0, 16));
    REQUIRE(!DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
    REQUIRE(!DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    REQUIRE(!DRIVER(cuCtxFromGreenCtx)(&context, green) && !DRIVER(cuCtxGetCurrent)(&primary));
    REQUIRE(!DRIVER(cuCtxSetCurrent)(context));
    Device made_there;
    {
        Stream stream;
        MUST(cudaMemsetAsync(block, 1, SIZE, stream));
        REQUIRE(!DRIVER(cuCtxSetCurrent)(primary));
        REQUIRE(bug || !cudaDeviceSynchronize());
        MUST(cudaMemsetAsync(block, 2, SIZE, Stream()));
    }
    REQUIRE(!cudaDeviceSynchronize() && !DRIVER(cuGreenCtxDestroy)(green));
#endif
}

/* Work waits behind a host function, in its own stream and in those that wait for that. */
SCENARIO(work_queues_behind_a_host_function) {
    static std::atomic<bool> open;
    Device a, b;
    Pinned host;
    Stream gated, follower, idle;
    cudaEvent_t event;
    char seen = 0;
    MUST(cudaEventCreate(&event));
    auto produce = [](void *into) {
        while (!open)
            usleep(1000);
        *(char *)into = 5;
    };
    MUST(cudaLaunchHostFunc(gated, produce, host));
    MUST(cudaMemcpyAsync(a, host, 1, TO_DEVICE, gated));
    REQUIRE(!cudaEventRecord(event, gated) && !cudaStreamWaitEvent(follower, event));
    MUST(cudaMemcpyAsync(b, a, 1, ON_DEVICE, follower));
    REQUIRE(cudaStreamQuery(follower) == cudaErrorNotReady &&
            cudaEventQuery(event) == cudaErrorNotReady);
    MUST(cudaStreamSynchronize(idle));
    open = true;
    MUST(cudaMemcpyAsync(&seen, b, 1, TO_HOST, follower));
    REQUIRE(!cudaStreamSynchronize(follower) && seen == 5);
}

SCENARIO(queued_copy_with_all_signals_blocked) {
    Device device;
    Pinned host;
    Stream first, second;
    cudaEvent_t event;
    sigset_t all;
    REQUIRE(!sigfillset(&all) && !sigprocmask(SIG_BLOCK, &all, NULL) && !cudaEventCreate(&event));
    MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST, first));
    MUST(cudaEventRecord(event, first));
    MUST(cudaLaunchHostFunc(
        second, [](void *) { usleep(100000); }, NULL));
    MUST(cudaStreamWaitEvent(second, event));
    MUST(cudaMemcpyAsync(device, host, SIZE, TO_DEVICE, second));
    MUST(cudaDeviceSynchronize());
}

SCENARIO(any_size_suits_a_texture) {
    for (size_t bytes : {1, 4352, 100000}) {
        Device block(bytes);
        REQUIRE((uintptr_t)block.at % 512 == 0);
    }
}

SCENARIO(impossible_launches) {
    const cudaError_t shape =
        CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
    const struct {
        dim3 grid, block;
        size_t shared;
        cudaError_t status;
    } launches[] = {
        {dim3(1, 65535 + bug), 1, 0, shape}, {dim3(1, 1, 65535 + bug), 1, 0, shape},
        {dim3(!bug), 1, 0, shape},           {1, dim3(32, 32 + bug), 0, shape},
        {1, dim3(1, 1, 64 + bug), 0, shape}, {1, 1, (48U << 10) + bug, cudaErrorInvalidValue}};
    for (const auto &launch : launches) {
        nothing<<<launch.grid, launch.block, launch.shared>>>();
        cudaError_t status = cudaGetLastError();
        printf("%s\n", cudaGetErrorName(status));
        REQUIRE(status == (bug ? launch.status : cudaSuccess));
    }
    MUST(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    nothing<<<1, 1, 60000>>>();
    MUST(cudaGetLastError());
}

/* Thrust and CUB pick their code by this, and fail if it is none that they were built for. */
SCENARIO(kernels_know_their_architecture) {
    cudaFuncAttributes attributes;
    const int built[] = {__CUDA_ARCH_LIST__};
    MUST(cudaFuncGetAttributes(&attributes, nothing));
    REQUIRE(attributes.ptxVersion * 10 == built[0]);
    REQUIRE(!strcmp(cudaGetErrorName(cudaErrorStreamCaptureInvalidated),
                    "cudaErrorStreamCaptureInvalidated"));
    REQUIRE(strstr(cudaGetErrorString(cudaErrorIllegalAddress), "illegal memory access"));
}

SCENARIO(streams_on_a_full_card) {
    static void *blocks[8192];
    cudaStream_t stream;
    size_t count = 0;
    void *spare[3];
    for (void *&block : spare)
        MUST(cudaMalloc(&block, 60 << 20));
    for (size_t bytes = 1UL << 34; bytes >= 1 << 20; bytes /= 2)
        while (!cudaMalloc(&blocks[count], bytes))
            count++;
    for (int made = 0; !cudaStreamCreate(&stream); made++)
        REQUIRE(made < 10000);
    for (void *block : spare)
        MUST(cudaFree(block));
    MUST(cudaStreamCreate(&stream));
    while (count)
        MUST(cudaFree(blocks[--count]));
}

/* Each leaves behind a record of a smaller block than now lies there. */
SCENARIO(jemalloc_resizes_and_frees) {
    auto mallocx = (void *(*)(size_t, int))dlsym(RTLD_DEFAULT, "mallocx");
    auto rallocx = (void *(*)(void *, size_t, int))dlsym(RTLD_DEFAULT, "rallocx");
    auto xallocx = (size_t(*)(void *, size_t, size_t, int))dlsym(RTLD_DEFAULT, "xallocx");
    auto sdallocx = (void (*)(void *, size_t, int))dlsym(RTLD_DEFAULT, "sdallocx");
    Device device;
    void *blocks[] = {rallocx(malloc(2600), SIZE, 0), malloc(2600), malloc(2600)};
    MUST(cudaHostRegister(blocks[1], 100, 0));
    REQUIRE(xallocx(blocks[1], SIZE, 0, 0) >= SIZE);
    MUST(cudaHostUnregister(blocks[1]));
    sdallocx(blocks[2], 2600, 0);
    REQUIRE(mallocx(SIZE, 0) == blocks[2]);
    for (void *block : blocks)
        MUST(cudaMemcpy(block, device, SIZE, TO_HOST));
}

/* MPI programs choose their device in this way, before their first call of CUDA. */
SCENARIO(uses_each_device) {
    int count;
    if (getenv("CHOICE"))
        setenv("CUDA_VISIBLE_DEVICES", getenv("CHOICE"), 1);
    MUST(cudaGetDeviceCount(&count));
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    for (int device = 0; device < count; device++) {
        cudaPointerAttributes attributes;
        MUST(cudaSetDevice(device));
        Array<int> values(4, device);
        MUST(cudaPointerGetAttributes(&attributes, values.at));
        REQUIRE(attributes.device == device && values.get(3) == device);
    }
    REQUIRE(cudaSetDevice(count) == cudaErrorInvalidDevice);
    printf("sees %d devices\n", count);
}
