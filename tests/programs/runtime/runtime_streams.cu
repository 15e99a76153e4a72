/* Missing waits, and every way of waiting. */
#include "../runtime.h"
#include <atomic>
#include <functional>
#include <thread>
#include <unistd.h>

struct Event {
    cudaEvent_t handle;
    Event() { MUST(cudaEventCreate(&handle)); }
    ~Event() { cudaEventDestroy(handle); }
    operator cudaEvent_t() const { return handle; }
};

static char touch(const char *at) {
    return *(const volatile char *)at;
}

SCENARIO(every_way_of_waiting) {
    Device device, other;
    Pinned host, spare;
    Heap heap;
    Stream stream, second;
    Event start, event;
    float unused;
    std::function<void()> waits[] = {
        [&] { cudaStreamSynchronize(stream); },
        [&] { cudaDeviceSynchronize(); },
        [&] {
            while (cudaStreamQuery(stream)) {
            }
        },
        [&] { cudaEventSynchronize(event); },
        [&] {
            while (cudaEventQuery(event)) {
            }
        },
        [&] {
            while (cudaEventElapsedTime(&unused, start, event)) {
            }
        },
        [&] { cudaStreamWaitEvent(second, event), cudaStreamSynchronize(second); },
        [&] { cudaStreamWaitEvent(0, event), cudaMemcpy(heap, other, 1, TO_HOST); },
        [&] { cudaStreamWaitEvent(0, event), cudaMemcpy(other, spare, 1, TO_DEVICE); },
        [&] { cudaStreamWaitEvent(0, event), cudaMemset(spare, 0, 1); },
        [&] {
            void *block;
            cudaMalloc(&block, 1), cudaFree(block);
        },
        [&] { std::thread([&] { cudaStreamSynchronize(stream); }).join(); },
    };
    for (auto &wait : waits) {
        MUST(cudaEventRecord(start, stream));
        MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST, stream));
        MUST(cudaEventRecord(event, stream));
        if (!bug)
            wait();
        REQUIRE(touch(host) == 0);
        MUST(cudaDeviceSynchronize());
    }
}

SCENARIO(event_recorded_too_early) {
    Device a, b;
    Stream first, second;
    Event event;
    REQUIRE(!bug || !cudaEventRecord(event, first));
    MUST(cudaMemsetAsync(a, 1, SIZE, first));
    REQUIRE(bug || !cudaEventRecord(event, first));
    MUST(cudaStreamWaitEvent(second, event));
    MUST(cudaMemcpyAsync(b, a + 100, 8, ON_DEVICE, second));
}

SCENARIO(legacy_stream_orders_only_blocking_ones) {
    Device block;
    Stream before(0), after(bug ? cudaStreamNonBlocking : 0);
    MUST(cudaMemsetAsync(block, 1, SIZE, before));
    MUST(cudaMemsetAsync(block, 2, SIZE, cudaStreamLegacy));
    MUST(cudaMemsetAsync(block, 3, SIZE, after));
}

SCENARIO(each_thread_has_its_own_stream) {
    Device block;
    MUST(cudaMemsetAsync(block, 1, SIZE, cudaStreamPerThread));
    REQUIRE(bug || !cudaStreamSynchronize(cudaStreamPerThread));
    std::thread([&] { cudaMemsetAsync(block, 2, SIZE, cudaStreamPerThread); }).join();
}

SCENARIO(destroying_a_stream_is_no_wait) {
    Device block;
    MUST(cudaMemsetAsync(block, 1, SIZE, Stream()));
    REQUIRE(bug || !cudaDeviceSynchronize());
    MUST(cudaMemsetAsync(block, 2, SIZE, Stream()));
}

SCENARIO(pageable_upload_returns_early) {
    Device a, b;
    Heap host;
    MUST(cudaMemcpy(a, host, SIZE, TO_DEVICE));
    REQUIRE(bug || !cudaStreamSynchronize(0));
    MUST(cudaMemcpyAsync(b, a, SIZE, ON_DEVICE, Stream()));
}

SCENARIO(columns_in_two_streams) {
    Device block;
    Stream left, right;
    MUST(cudaMemset2DAsync(block, 100, 1, 50 + bug, 30, left));
    MUST(cudaMemset2DAsync(block + 50, 100, 2, 50, 30, right));
}

SCENARIO(ordered_free_on_another_stream) {
    Stream user, other;
    char *block;
    MUST(cudaMallocAsync(&block, SIZE, user));
    MUST(cudaStreamSynchronize(user));
    MUST(cudaMemsetAsync(block, 1, 8, user));
    MUST(cudaFreeAsync(block, bug ? other : user));
    MUST(cudaDeviceSynchronize());
}

SCENARIO(plain_free_of_ordered_block) {
    Stream stream;
    char *block;
    MUST(cudaMallocAsync(&block, SIZE, stream));
    MUST(cudaMemsetAsync(block, 1, 8, stream));
    REQUIRE(bug || !cudaStreamSynchronize(stream));
    MUST(cudaFree(block));
}

/* Reading the upload, and anything beside either transfer, is fine. */
SCENARIO(bytes_beside_a_transfer) {
    Device device(1 << 16);
    Pinned host(1 << 16), neighbour;
    Stream stream;
    int channel[2];
    MUST(cudaMemcpyAsync(device, host, 20000, TO_DEVICE, stream));
    MUST(cudaMemcpyAsync(host + 30000, device, 20000, TO_HOST, stream));
    REQUIRE(!pipe(channel) && write(channel[1], host, 16) == 16);
    REQUIRE(read(channel[0], host + 20000, 8) == 8 && read(channel[0], host + 29992, 8) == 8);
    host[50000] = neighbour[0] = touch(host + 8000);
    host[bug ? 8000 : 20000] = 1;
}

static void write_out(void *bytes) {
    int channel[2];
    REQUIRE(!pipe(channel) && write(channel[1], bytes, 8) == 8 && read(channel[0], bytes, 8) == 8);
}

SCENARIO(host_functions_use_the_buffer) {
    Device device;
    Pinned host;
    Stream stream;
    for (int step = 0; step < 3; step++) {
        MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST, stream));
        MUST(cudaLaunchHostFunc(stream, write_out, host));
        MUST(cudaMemcpyAsync(device, host, SIZE, TO_DEVICE, stream));
    }
}

SCENARIO(host_function_signals_the_host) {
    Device device;
    Pinned host;
    Stream stream;
    std::atomic<bool> done(false);
    MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST, stream));
    MUST(cudaLaunchHostFunc(
        stream, [](void *flag) { *(std::atomic<bool> *)flag = true; }, &done));
    while (!done) {
    }
    REQUIRE(touch(host) == 0);
}

SCENARIO(watch_backs_off) {
    Device device;
    Pinned host;
    for (int step = 0; step < 100; step++) {
        MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST));
        MUST(cudaStreamSynchronize(0));
    }
}

SCENARIO(history_is_bounded) {
    Device block;
    for (size_t i = 0; i < 1000; i++)
        MUST(cudaMemsetAsync(block + i, 1, 1, Stream()));
}

static __global__ void slowly(char *block, bool writes, char *result) {
    for (long long start = clock64(); clock64() - start < 100000000;) {
    }
    *(writes ? block : result) = *block + 1;
}

SCENARIO(upload_beside_a_kernel) {
    Device block, result;
    Pinned host;
    Stream compute, transfer;
    slowly<<<1, 1, 0, compute>>>(block, false, result);
    MUST(cudaMemcpyAsync(block + !bug, host, SIZE - !bug, TO_DEVICE, transfer));
}

static __global__ void increment(char *to, const char *from) {
    *to = *from + 1;
}

SCENARIO(download_beside_a_writing_kernel) {
    Device block, result;
    Pinned host;
    Stream compute, transfer;
    increment<<<1, 1, 0, compute>>>(bug ? block : result, bug ? result : block);
    increment<<<1, 1, 0, compute>>>(result, block);
    MUST(cudaMemcpyAsync(host, block, SIZE, TO_HOST, transfer));
    MUST(cudaStreamSynchronize(transfer));
    host[0] = 9;
}

SCENARIO(graph_orders_its_stream) {
    Device block;
    Stream stream, other;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
    MUST(cudaMemsetAsync(block, 1, SIZE, other));
    MUST(cudaStreamEndCapture(other, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaMemsetAsync(block, 2, SIZE, stream));
    MUST(cudaGraphLaunch(executable, stream));
    REQUIRE(bug || !cudaStreamSynchronize(stream));
    MUST(cudaMemsetAsync(block, 3, SIZE, other));
}

SCENARIO(kernel_signals_through_pinned_memory) {
    Device device;
    Pinned host, flag;
    Stream stream;
    MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST, stream));
    poke<<<1, 1, 0, stream>>>(flag, 0);
    while (!touch(flag)) {
    }
    REQUIRE(touch(host) == 0);
}

SCENARIO(output_before_the_download_ends) {
    Device device;
    Pinned host;
    int channel[2];
    MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST));
    MUST(cudaMemcpyAsync(device, host, SIZE, TO_DEVICE));
    REQUIRE(bug || !cudaStreamSynchronize(0));
    REQUIRE(!pipe(channel) && write(channel[1], host, 100) == 100);
}

SCENARIO(host_function_waits_for_its_caller) {
    Stream stream;
    std::atomic<bool> open(false);
    void *ordered;
    MUST(cudaLaunchHostFunc(
        stream,
        [](void *gate) {
            while (!*(std::atomic<bool> *)gate) {
            }
        },
        &open));
    REQUIRE(!cudaMallocAsync(&ordered, SIZE, stream) && !cudaFreeAsync(ordered, stream));
    open = true;
    MUST(cudaStreamSynchronize(stream));
}

SCENARIO(copy_between_devices) {
    Device here;
    Heap host;
    MUST(cudaSetDevice(1));
    Device there;
    MUST(cudaMemset(there, 1, SIZE));
    MUST(cudaSetDevice(0));
    MUST(bug ? cudaMemcpyAsync(here, there, SIZE, INFERRED)
             : cudaMemcpy(here, there, SIZE, INFERRED));
    MUST(cudaSetDevice(1));
    MUST(cudaMemcpy(host, here, SIZE, TO_HOST));
}

static __global__ void occupy(volatile char *flag) {
    while (!*flag) {
    }
}

SCENARIO(allocation_beside_a_kernel_that_waits) {
    Pinned flag;
    Device first;
    Stream stream;
    void *block;
    occupy<<<2000, 1024, 0, stream>>>(flag);
    MUST(cudaMalloc(&block, SIZE));
    flag[0] = 1;
    MUST(cudaFree(block));
}
