/* Frees, resets, signals and processes through the plain runtime. */
#include "../runtime.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

SCENARIO(stale_pinned_pointer) {
    Device device;
    char *old = Pinned().at;
    Pinned fresh;
    cudaMemcpy(bug ? old : fresh.at, device, SIZE, TO_HOST);
}

SCENARIO(freed_memory_looks_freed) {
    size_t before, after, total;
    cudaPointerAttributes attributes;
    Device first;
    MUST(cudaMemGetInfo(&before, &total));
    char *old = Device(64 << 20).at;
    MUST(cudaMemGetInfo(&after, &total));
    REQUIRE(after == before);
    MUST(cudaPointerGetAttributes(&attributes, old));
    REQUIRE(attributes.type == cudaMemoryTypeUnregistered);
    MUST(cudaPointerGetAttributes(&attributes, first + SIZE));
    REQUIRE(attributes.type == cudaMemoryTypeUnregistered);
}

SCENARIO(sizes_itself_to_the_card) {
    static void *blocks[4096];
    const size_t piece = 128 << 20;
    size_t available, total;
    { Device earlier(piece); }
    MUST(cudaMemGetInfo(&available, &total));
    REQUIRE(available > total / 10 * 9);
    size_t count = (available - (8 << 20)) / piece;
    for (size_t i = 0; i < count; i++)
        MUST(cudaMalloc(&blocks[i], piece));
    while (count)
        MUST(cudaFree(blocks[--count]));
}

SCENARIO(address_kept_across_reset) {
    char *old;
    MUST(cudaMalloc(&old, SIZE));
    REQUIRE(bug || !cudaFree(old));
    MUST(cudaDeviceReset());
    if (bug)
        cudaMemset(old, 0, 8);
    Device fresh;
}

SCENARIO(ordered_block_survives_reset) {
    void *block;
    MUST(cudaMallocAsync(&block, SIZE, 0));
    MUST(cudaDeviceSynchronize());
    MUST(cudaDeviceReset());
    REQUIRE(bug || !cudaFree(block));
}

SCENARIO(pool_block_leaks) {
    cudaMemPool_t pool;
    void *block;
    MUST(cudaDeviceGetDefaultMemPool(&pool, 0));
    MUST(cudaMallocFromPoolAsync(&block, SIZE, pool, 0));
    REQUIRE(bug || !cudaFreeAsync(block, 0));
    MUST(cudaDeviceSynchronize());
}

/* The loop fills the quarantine with blocks of the default pool. */
SCENARIO(chosen_pool_serves) {
    const size_t bytes = 1 << 20;
    const cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                         .location = {cudaMemLocationTypeDevice}};
    for (int is_current = 0; is_current < 2; is_current++) {
        cudaMemPool_t pool;
        void *block;
        unsigned long long used = 0;
        MUST(cudaMemPoolCreate(&pool, &properties));
        for (int i = 0; i < 100; i++) {
            MUST(cudaMallocAsync(&block, bytes, 0));
            MUST(cudaFreeAsync(block, 0));
            MUST(cudaDeviceSynchronize());
        }
        REQUIRE(!is_current || !cudaDeviceSetMemPool(0, pool));
        MUST(is_current ? cudaMallocAsync(&block, bytes, 0)
                        : cudaMallocFromPoolAsync(&block, bytes, pool, 0));
        MUST(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
        REQUIRE(used >= bytes);
        MUST(cudaFreeAsync(block, 0));
    }
}

SCENARIO(pinned_given_to_delete) {
    Pinned pinned;
    if (bug)
        delete[] pinned.at;
}

SCENARIO(registered_block_reallocated) {
    char *host = (char *)malloc(100000);
    MUST(cudaHostRegister(host + 5000, 5000, 0));
    REQUIRE(bug || !cudaHostUnregister(host + 5000));
    free(realloc(host, 200000));
}

SCENARIO(host_writes_device_memory) {
    Device device;
    Heap host;
    memset(bug ? device + 8 : host + 8, 1, *(volatile size_t *)&SIZE / 2);
}

static sigjmp_buf escape;

static void recover(int, siginfo_t *, void *) {
    siglongjmp(escape, 1);
}

/* The handler is installed after CUDA has started, and runs on a small stack. */
SCENARIO(own_handler_gets_the_signal) {
    Device device;
    static char small[16384];
    stack_t stack = {small, 0, sizeof small};
    struct sigaction action = {}, old;
    action.sa_sigaction = recover;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    REQUIRE(!sigaltstack(&stack, NULL) && !sigaction(SIGSEGV, &action, &old));
    REQUIRE(old.sa_handler == SIG_DFL);
    void *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(escape, 1)) {
        *(volatile char *)(bug ? device.at : forbidden) = 1;
        REQUIRE(false);
    }
}

SCENARIO(imported_block_after_close) {
    int handles[2], status;
    cudaIpcMemHandle_t handle;
    REQUIRE(!pipe(handles));
    if (!fork()) {
        char *imported, seen;
        REQUIRE(read(handles[0], &handle, sizeof handle) == sizeof handle);
        MUST(cudaIpcOpenMemHandle((void **)&imported, handle, cudaIpcMemLazyEnablePeerAccess));
        MUST(cudaMemcpy(&seen, imported + SIZE - 1, 1, TO_HOST));
        MUST(cudaIpcCloseMemHandle(imported));
        REQUIRE(seen == 0 && (!bug || cudaMemcpy(&seen, imported, 1, TO_HOST)));
        exit(0);
    }
    Device shared;
    MUST(cudaIpcGetMemHandle(&handle, shared));
    REQUIRE(write(handles[1], &handle, sizeof handle) == sizeof handle && wait(&status) > 0);
    REQUIRE(WEXITSTATUS(status) != 3);
}

SCENARIO(graph_block_outlives_its_graph) {
    Stream stream;
    Pinned host;
    char *block;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MUST(cudaMallocAsync(&block, SIZE, stream));
    MUST(cudaMemsetAsync(block, 6, SIZE, stream));
    MUST(cudaMemcpyAsync(host, block, SIZE, INFERRED, stream));
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaMemcpyAsync(host, block, SIZE, TO_HOST, stream));
    MUST(cudaFreeAsync(block, stream));
    MUST(cudaStreamSynchronize(stream));
    REQUIRE(host[SIZE - 1] == 6);
}

SCENARIO(waits_for_convergence) {
    Device flag;
    for (char done = 0; !done;) {
        poke<<<1, 1>>>(flag, 0);
        MUST(cudaMemcpy(&done, flag, 1, TO_HOST));
    }
}

SCENARIO(managed_memory) {
    int *block;
    MUST(cudaMallocManaged(&block, 8));
    block[1] = 4;
    MUST(cudaMemcpy(block, block + 1, 4, INFERRED));
    MUST(cudaDeviceSynchronize());
    REQUIRE(block[0] == 4);
    cudaMemset(block, 0, 8 + bug);
    MUST(cudaFree(block));
}

SCENARIO(sees_a_small_card) {
    size_t available, total;
    void *block;
    cudaDeviceProp card;
    Device taken(1 << 20);
    MUST(cudaGetDeviceProperties(&card, 0));
    MUST(cudaMemGetInfo(&available, &total));
    REQUIRE(total == 64 << 20 && card.totalGlobalMem == total && available == 63 << 20);
    REQUIRE(cudaMalloc(&block, available + 1) == cudaErrorMemoryAllocation);
    REQUIRE(!cudaMalloc(&block, available) && !cudaFree(block));
}
