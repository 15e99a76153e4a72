/* What kernels do to memory. */
#include "../runtime.h"
#include <atomic>
#include <cassert>
#include <thread>

static __global__ void innocent(char *block) {
    block[0] = 2;
}

static __global__ void peek(const char *block, long offset, char *into) {
    *into = block[offset];
}

static __global__ void add_one(double *at) {
    at[threadIdx.x] += 1;
}

static __global__ void scale(float *at) {
    at[threadIdx.x] *= 2;
}

struct View {
    long length;
    char *data;
};

static __global__ void poke_view(View view) {
    view.data[view.length - 1] = 1;
}

static __global__ void poke_through(char **table, long offset) {
    table[0][offset] = 1;
}

SCENARIO(overflow_among_kernels) {
    Device block;
    innocent<<<1, 1>>>(block);
    poke<<<1, 1>>>(block, SIZE - !bug);
    innocent<<<1, 1>>>(block);
}

SCENARIO(underflow_of_the_only_block) {
    Device block;
    poke<<<1, 1>>>(block, -bug);
}

SCENARIO(stray_sum) {
    Device block(256);
    add_one<<<1, 32 + bug>>>((double *)block.at);
}

SCENARIO(overflow_of_pinned) {
    Pinned block;
    poke<<<1, 1>>>(block, SIZE - !bug);
}

SCENARIO(overflow_of_ordered) {
    Stream stream;
    for (int step = 0; step < 1000; step++) {
        char *block;
        MUST(cudaMallocAsync(&block, 100 * SIZE, stream));
        poke<<<1, 1, 0, stream>>>(block, 100 * SIZE - !(bug && step == 700));
        MUST(cudaFreeAsync(block, stream));
    }
    MUST(cudaStreamSynchronize(stream));
}

SCENARIO(overflow_through_a_table) {
    Device block, table;
    MUST(cudaMemcpy(table, &block.at, sizeof block.at, TO_DEVICE));
    poke_through<<<1, 1>>>((char **)table.at, SIZE - !bug);
    innocent<<<1, 1>>>(block);
}

SCENARIO(stale_view) {
    View old = {SIZE, Device().at};
    Device fresh;
    poke_view<<<1, 1>>>(bug ? old : View{SIZE, fresh});
    cudaDeviceSynchronize();
}

struct Wide {
    long numbers[70];
    View view;
};

static __global__ void poke_wide(Wide wide) {
    *wide.view.data = 1;
}

SCENARIO(stale_pointer_deep_in_a_struct) {
    char *old = Device().at;
    Device fresh;
    poke_wide<<<1, 1>>>({{}, {SIZE, bug ? old : fresh.at}});
    cudaDeviceSynchronize();
}

SCENARIO(too_large_for_the_quarantine) {
    Device fresh;
    /* If the module were loaded after the free, its buffers could take the freed addresses. */
    poke<<<1, 1>>>(fresh, 0);
    char *old = Device(300 << 20).at;
    poke<<<1, 1>>>(bug ? old : fresh.at, 0);
    cudaDeviceSynchronize();
}

SCENARIO(host_pointer_in_kernel) {
    Device device;
    Heap heap;
    innocent<<<1, 1>>>(device);
    peek<<<1, 1>>>(bug ? heap.at : device.at, 0, device);
    innocent<<<1, 1>>>(device);
    cudaDeviceSynchronize();
}

SCENARIO(read_past_an_odd_end) {
    Device block(3001), result;
    peek<<<1, 1>>>(block, 3000 + bug, result);
    REQUIRE((cudaDeviceSynchronize() == cudaErrorIllegalAddress) == bug);
}

SCENARIO(read_before_the_start) {
    Device block, result;
    peek<<<1, 1>>>(block, -bug, result);
    REQUIRE((cudaDeviceSynchronize() == cudaErrorIllegalAddress) == bug);
}

SCENARIO(float_result_of_unwritten) {
    float *block, host[64];
    MUST(cudaMalloc(&block, sizeof host));
    REQUIRE(bug || !cudaMemset(block, 0, sizeof host));
    scale<<<1, 64>>>(block);
    MUST(cudaMemcpy(host, block, sizeof host, TO_HOST));
    MUST(cudaFree(block));
}

/* In a dry run the kernel is skipped, but what it could have written counts as written. */
SCENARIO(kernel_writes_before_download) {
    char *block, host[32];
    MUST(cudaMalloc(&block, sizeof host));
    if (!bug)
        poke<<<1, 1>>>(block, 5);
    MUST(cudaMemcpy(host, block, sizeof host, TO_HOST));
    MUST(cudaFree(block));
}

static __attribute__((noinline)) char *allocate_shared() {
    char *block;
    MUST(cudaMalloc(&block, SIZE));
    return block;
}

SCENARIO(export_under_fence) {
    cudaIpcMemHandle_t handle;
    Device other;
    char *shared = allocate_shared();
    REQUIRE((cudaIpcGetMemHandle(&handle, bug ? other.at : shared) != cudaSuccess) == bug);
    MUST(cudaFree(shared));
}

/* One thread captures, in the strictest mode that lets the other allocate, free and wait. */
SCENARIO(capture_beside_allocations) {
    Stream captured, other;
    Device block;
    std::atomic<bool> done(false);
    std::thread busy([&] {
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        MUST(cudaThreadExchangeStreamCaptureMode(&mode));
        for (char *plain, *ordered; !done;) {
            REQUIRE(!cudaMalloc(&plain, SIZE) && !cudaMallocAsync(&ordered, SIZE, other));
            REQUIRE(!cudaFreeAsync(ordered, other) && !cudaStreamSynchronize(other) &&
                    !cudaFree(plain));
        }
    });
    for (int round = 0; round < 3000; round++) {
        cudaGraph_t graph;
        MUST(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
        innocent<<<1, 1, 0, captured>>>(block);
        MUST(cudaStreamEndCapture(captured, &graph));
        MUST(cudaGraphDestroy(graph));
    }
    done = true;
    busy.join();
}

SCENARIO(many_large_blocks) {
    void *blocks[100];
    for (void *&block : blocks)
        MUST(cudaMalloc(&block, 2 << 20));
    for (void *block : blocks)
        MUST(cudaFree(block));
}

SCENARIO(frees_after_a_fault) {
    Heap heap;
    Device device, other;
    for (int i = 0; i < 1000; i++)
        if (i == 100)
            poke<<<1, 1>>>(bug ? heap.at : other.at, 0);
        else
            innocent<<<1, 1>>>(device);
}

static __global__ void add_pair(const char *first, char *second) {
    char loaded = first[threadIdx.x]; /* at: load_is_used_later */
    char other = second[threadIdx.x] * 3;
    second[threadIdx.x + 32] = loaded + other;
}

SCENARIO(load_is_used_later) {
    Heap heap;
    Device device, other;
    add_pair<<<1, 4>>>(bug ? heap.at : other.at, device);
    innocent<<<1, 1>>>(device);
}

static __global__ void insist(bool holds) {
    assert(holds);
}

SCENARIO(assertion_among_kernels) {
    Device device;
    insist<<<1, 1>>>(!bug);
    innocent<<<1, 1>>>(device);
}

/* Launches a graph that pokes `target`, between two other kernels. */
static void poke_in_a_graph(char *block, char *target, long offset) {
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    poke<<<1, 1, 0, stream>>>(target, offset);
    REQUIRE(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&executable, graph));
    innocent<<<1, 1, 0, stream>>>(block);
    cudaGraphLaunch(executable, stream);
    innocent<<<1, 1, 0, stream>>>(block);
    cudaStreamSynchronize(stream);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
}

SCENARIO(overflow_in_a_graph) {
    Device block;
    poke_in_a_graph(block, block, SIZE - !bug);
}

SCENARIO(overflow_in_a_graph_among_many_blocks) {
    Device blocks[300];
    poke_in_a_graph(blocks[50], blocks[50], SIZE - !bug);
}

SCENARIO(fault_in_a_graph) {
    Heap heap;
    Device block;
    poke_in_a_graph(block, bug ? heap.at : block.at, 0);
}

/* A correct program that takes most paths of the library. */
SCENARIO(everything) {
    Stream streams[2];
    Pinned pinned(2 * SIZE);
    Device device(2 * SIZE), large(3 << 20);
    cudaEvent_t event;
    char *ordered, *small[70];
    MUST(cudaEventCreate(&event));
    for (int i = 0; i < 2; i++) {
        MUST(cudaMemcpyAsync(device + i * SIZE, pinned + i * SIZE, SIZE, TO_DEVICE, streams[i]));
        poke<<<1, 1, 0, streams[i]>>>(device + i * SIZE, 0);
    }
    MUST(cudaMallocAsync(&ordered, SIZE, streams[0]));
    MUST(cudaMemcpyAsync(ordered, device, SIZE, ON_DEVICE, streams[0]));
    REQUIRE(!cudaEventRecord(event, streams[0]) && !cudaStreamWaitEvent(streams[1], event));
    MUST(cudaMemcpyAsync(pinned, ordered, SIZE, TO_HOST, streams[1]));
    REQUIRE(!cudaFreeAsync(ordered, streams[1]) && !cudaDeviceSynchronize());
    for (char *&block : small)
        MUST(cudaMalloc(&block, 100));
    for (char *block : small)
        MUST(cudaFree(block));
    MUST(cudaEventDestroy(event));
}
