/* Arrays, mappings, the memory nodes of graphs, and handles that pile up. */
#include "../runtime.h"
#include <cuda.h>

static cudaArray_t make_array(size_t width, size_t height, size_t depth = 0) {
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<short>();
    MUST(cudaMalloc3DArray(&array, &format, {width, height, depth}));
    return array;
}

SCENARIO(array_copy_overruns_the_host) {
    Heap host(16 * 4);
    cudaArray_t array = make_array(8, 8);
    cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 4 + bug, TO_DEVICE);
    MUST(cudaFreeArray(array));
}

SCENARIO(array_copy_leaves_its_row) {
    short values[2][2][4] = {{{1}}, {{0}, {0, 0, 0, 7}}}, last = 0;
    cudaArray_t array = make_array(8, 4, 2), flat = make_array(4, 2);
    cudaMemcpy3DParms copy = {.srcPtr = {values, sizeof **values, 4, 2},
                              .dstArray = array,
                              .dstPos = {4u + bug, 2, 0},
                              .extent = {4, 2, 2},
                              .kind = TO_DEVICE};
    cudaMemcpy3D(&copy);
    copy = {.srcArray = array,
            .srcPos = {4, 2, 1},
            .dstArray = flat,
            .extent = {4, 2, 1},
            .kind = ON_DEVICE};
    MUST(cudaMemcpy3D(&copy));
    MUST(cudaMemcpy2DFromArray(&last, sizeof last, flat, 3 * sizeof last, 1, sizeof last, 1,
                               TO_HOST));
    REQUIRE(bug || last == 7);
    MUST(cudaFreeArray(array));
    MUST(cudaFreeArray(flat));
}

SCENARIO(array_leaks) {
    cudaArray_t array = make_array(8, 4);
    if (!bug)
        MUST(cudaFreeArray(array));
}

SCENARIO(array_is_freed_twice) {
    cudaArray_t array = make_array(8, 4);
    for (int i = 0; i <= bug; i++)
        cudaFreeArray(array);
}

#define DRIVER(name, ...) REQUIRE(!driver_function<decltype(name)>(#name)(__VA_ARGS__))

/* Three granules of addresses, of which two are mapped. */
struct Mappings {
    CUdeviceptr base;
    size_t granule;
    Mappings() {
        CUmemAllocationProp memory = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
        CUmemAccessDesc access = {memory.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        MUST(cudaFree(0));
        DRIVER(cuMemGetAllocationGranularity, &granule, &memory, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
        DRIVER(cuMemAddressReserve, &base, 3 * granule, 0, 0, 0);
        for (int i = 0; i < 2; i++) {
            CUmemGenericAllocationHandle handle;
            DRIVER(cuMemCreate, &handle, granule, &memory, 0);
            DRIVER(cuMemMap, base + i * granule, granule, 0, handle, 0);
            DRIVER(cuMemRelease, handle);
        }
        DRIVER(cuMemSetAccess, base, 2 * granule, &access, 1);
    }
    void unmap(int first, int count) {
        cudaDeviceSynchronize();
        DRIVER(cuMemUnmap, base + first * granule, count * granule);
    }
};

SCENARIO(fill_leaves_the_mappings) {
    Mappings range;
    cudaMemset((char *)range.base + 8, 0, 2 * range.granule - 8 + bug);
    poke<<<1, 1>>>((char *)range.base, 2 * range.granule - 1);
    range.unmap(0, 2);
}

SCENARIO(mapping_is_used_after_it_is_unmapped) {
    Mappings range;
    range.unmap(1, 1);
    cudaMemset((char *)range.base + bug * range.granule, 0, 8);
    range.unmap(0, 1);
}

SCENARIO(mapping_leaks) {
    Mappings().unmap(0, 2 - bug);
}

struct Built {
    cudaGraph_t graph;
    cudaGraphExec_t made = nullptr;
    Built() { MUST(cudaGraphCreate(&graph, 0)); }
    ~Built() {
        if (made)
            cudaGraphExecDestroy(made);
        cudaGraphDestroy(graph);
    }
    void launch(cudaStream_t stream = 0) {
        if (made || !cudaGraphInstantiateWithFlags(&made, graph, 0))
            cudaGraphLaunch(made, stream);
    }
};

SCENARIO(fill_node_overruns) {
    Device block;
    Built fills;
    cudaGraphNode_t node;
    cudaMemsetParams fill = {block.at, 0, 0, 4, SIZE / 4 + bug, 1};
    cudaGraphAddMemsetNode(&node, fills.graph, nullptr, 0, &fill);
    fills.launch();
}

SCENARIO(copy_node_is_moved_to_a_new_block) {
    Device to, second;
    Built copies;
    cudaGraphNode_t node;
    {
        Device first;
        MUST(cudaGraphAddMemcpyNode1D(&node, copies.graph, nullptr, 0, to, first, SIZE, ON_DEVICE));
        copies.launch();
    }
    if (!bug)
        MUST(cudaGraphExecMemcpyNodeSetParams1D(copies.made, node, to, second, SIZE, ON_DEVICE));
    copies.launch();
}

SCENARIO(copy_node_races_with_a_stream) {
    Device to, from;
    Stream first, second;
    Built copies;
    cudaGraphNode_t node;
    MUST(cudaGraphAddMemcpyNode1D(&node, copies.graph, nullptr, 0, to, from, SIZE, ON_DEVICE));
    copies.launch(first);
    MUST(cudaMemsetAsync(from, 0, SIZE, bug ? second : first));
}

SCENARIO(allocation_node_leaks) {
    Built allocates;
    cudaGraphNode_t node;
    cudaMemAllocNodeParams block = {.poolProps = {.allocType = cudaMemAllocationTypePinned,
                                                  .location = {cudaMemLocationTypeDevice}},
                                    .bytesize = SIZE};
    MUST(cudaGraphAddMemAllocNode(&node, allocates.graph, nullptr, 0, &block));
    for (int step = 0; step < 2; step++) {
        allocates.launch();
        MUST(cudaMemsetAsync(block.dptr, 0, SIZE));
        if (!bug || !step)
            MUST(cudaFreeAsync(block.dptr, 0));
    }
    MUST(cudaDeviceSynchronize());
}

SCENARIO(handles_are_made_in_each_step) {
    Device block;
    for (int step = 0; step < 20; step++) {
        cudaStream_t stream;
        cudaEvent_t event;
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        MUST(cudaStreamCreate(&stream));
        MUST(cudaEventCreate(&event));
        MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        MUST(cudaMemsetAsync(block, 0, SIZE, stream));
        MUST(cudaStreamEndCapture(stream, &graph));
        MUST(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        MUST(cudaGraphLaunch(executable, stream));
        MUST(cudaStreamSynchronize(stream));
        if (bug)
            continue;
        cudaGraphExecDestroy(executable), cudaGraphDestroy(graph);
        cudaEventDestroy(event), cudaStreamDestroy(stream);
    }
}

SCENARIO(fixed_set_of_handles_is_kept) {
    Device block;
    cudaStream_t streams[40];
    for (int step = 0; step < 200; step++) {
        if (step < 40)
            MUST(cudaStreamCreate(&streams[step]));
        MUST(cudaMemsetAsync(block + step % 40, 0, 1, streams[step % 40]));
    }
}
