/* Pools that are declared through NVTX or the API, and Views as Kokkos announces them. */
#include "../runtime.h"
#include <cuwarden/cuwarden.h>
#include <dlfcn.h>

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}

static __global__ void fill(int *to, long by, int value) {
    to[threadIdx.x + by] = value;
}

static __global__ void fill_through(int *const *table, long by) {
    (*table)[threadIdx.x + by] = 1;
}

static __global__ void fill_before(int *end) {
    end[-1 - (int)threadIdx.x] = 1;
}

const size_t CHUNK = 64, CHUNK_BYTES = CHUNK * sizeof(int);

/* Hands out its chunks with no room between them. */
struct Pool {
    cuw_pool *pool;
    int *memory;
    Pool(int *from, const char *name) : memory(from) { REQUIRE(!cuw_pool_create(&pool, name)); }
    ~Pool() { cuw_pool_destroy(pool, CUW_FREE_LEFTOVERS); }
    int *take(size_t first, size_t chunks, const char *label) {
        int *at = memory + first * CHUNK;
        REQUIRE(!cuw_pool_carve(pool, at, chunks * CHUNK_BYTES, 0, label, nullptr));
        return at;
    }
};

struct Neighbours {
    Array<int> arena;
    Pool pool{arena, "arena"};
    int *left = pool.take(0, 1, "left"), *middle = pool.take(1, 1, "middle"),
        *right = pool.take(2, 1, "right");
    Neighbours() : arena(8 * CHUNK) {}
    ~Neighbours() { cudaDeviceSynchronize(); }
};

SCENARIO(sub_block_overruns_its_neighbour) {
    Neighbours chunks;
    fill<<<1, CHUNK>>>(chunks.middle, bug, 1);
    fill_before<<<1, CHUNK>>>(chunks.middle); /* the end of the left one */
}

SCENARIO(sub_block_underruns_its_neighbour) {
    Neighbours chunks;
    fill<<<1, CHUNK>>>(chunks.middle, -bug, 1);
}

SCENARIO(sub_block_overruns_into_the_arena) {
    Neighbours chunks;
    fill<<<1, CHUNK>>>(chunks.right, bug, 1);
    fill<<<1, CHUNK>>>(chunks.right + 2 * CHUNK, 0, 1); /* what no sub-block holds is the pool's */
}

SCENARIO(loaded_pointer_leaves_its_sub_block) {
    Neighbours chunks;
    Array<int *> table{chunks.left};
    fill_through<<<1, CHUNK>>>(table, bug);
}

SCENARIO(kernel_uses_a_returned_sub_block) {
    Neighbours chunks;
    fill<<<1, CHUNK>>>(chunks.middle, 0, 1);
    cuw_pool_return(chunks.pool.pool, chunks.middle, nullptr);
    fill<<<1, CHUNK>>>(bug ? chunks.middle : chunks.left, 0, 1);
}

SCENARIO(inner_sub_block_is_overrun) {
    Array<int> arena(8 * CHUNK);
    Pool outer(arena, "outer"), inner(outer.take(2, 4, "patch"), "inner");
    fill<<<1, CHUNK>>>(inner.take(0, 1, "flux"), bug, 1);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(inner_sub_block_is_reused_in_another_stream) {
    Array<int> arena(8 * CHUNK);
    Stream first, second;
    Pool outer(arena, "outer"), inner(outer.take(2, 4, "patch"), "inner");
    int *old = inner.take(0, 1, "old");
    MUST(cudaMemsetAsync(old, 1, CHUNK_BYTES, first));
    cuw_pool_return(inner.pool, old, first);
    if (!bug)
        MUST(cudaStreamSynchronize(first));
    MUST(cudaMemsetAsync(inner.take(0, 1, "new"), 2, CHUNK_BYTES, second));
    MUST(cudaDeviceSynchronize());
}

SCENARIO(empty_sub_blocks_come_and_go) {
    Neighbours chunks;
    cuw_pool *pool = chunks.pool.pool;
    int *alone = chunks.pool.take(4, 0, "alone");
    REQUIRE(!cuw_pool_return(pool, alone, nullptr));
    int *empty = chunks.pool.take(5, 0, "empty"), *next = chunks.pool.take(5, 1, "next");
    REQUIRE(!cuw_pool_return(pool, empty, nullptr));
    fill<<<1, CHUNK>>>(next, 0, 1);
    REQUIRE(!cuw_pool_return(pool, next, nullptr));
    if (bug)
        cuw_pool_return(pool, alone, nullptr);
}

/* The graph uses the memory that `give_back` returns while it is being captured. */
template <class F> static void capture_temporary(int *temporary, cudaStream_t stream, F give_back) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MUST(cudaMemsetAsync(temporary, 0, CHUNK_BYTES, stream));
    fill<<<1, CHUNK, 0, stream>>>(temporary, 0, 1);
    give_back();
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaStreamSynchronize(stream));
}

SCENARIO(sub_block_is_returned_during_a_capture) {
    Neighbours chunks;
    Stream stream;
    capture_temporary(chunks.middle, stream,
                      [&] { cuw_pool_return(chunks.pool.pool, chunks.middle, stream); });
}

#if __has_include(<nvtx3/nvToolsExtMem.h>)
#include <nvtx3/nvToolsExtMem.h>

struct Annotated {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("pools");
    nvtxMemHeapHandle_t heap;
    Annotated(void *memory, size_t bytes, unsigned usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR) {
        nvtxMemVirtualRangeDesc_t whole = {bytes, memory};
        nvtxMemHeapDesc_t about = {NVTX_EXT_COMPATID_MEM,         sizeof about, 0,     usage,
                                   NVTX_MEM_TYPE_VIRTUAL_ADDRESS, sizeof whole, &whole};
        heap = nvtxMemHeapRegister(domain, &about);
    }
    void end() {
        cudaDeviceSynchronize();
        nvtxMemHeapUnregister(domain, heap);
    }
    nvtxMemRegionHandle_t add(void *at, size_t bytes) {
        nvtxMemVirtualRangeDesc_t range = {bytes, at};
        nvtxMemRegionHandle_t handle = nullptr;
        nvtxMemRegionsRegisterBatch_t batch = {NVTX_EXT_COMPATID_MEM,
                                               sizeof batch,
                                               NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                               heap,
                                               1,
                                               sizeof range,
                                               &range,
                                               &handle};
        nvtxMemRegionsRegister(domain, &batch);
        return handle;
    }
    void resize(void *at, size_t bytes) {
        nvtxMemVirtualRangeDesc_t range = {bytes, at};
        nvtxMemRegionsResizeBatch_t batch = {
            NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
            sizeof range,          &range};
        nvtxMemRegionsResize(domain, &batch);
    }
    void remove(nvtxMemRegionHandle_t handle) {
        nvtxMemRegionRef_t region;
        region.handle = handle;
        nvtxMemRegionsUnregisterBatch_t batch = {
            NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_REGION_REF_TYPE_HANDLE, 1,
            sizeof region,         &region};
        nvtxMemRegionsUnregister(domain, &batch);
    }
    void name(void *at, unsigned type, const void *text) {
        nvtxMemRegionNameDesc_t naming = {
            NVTX_MEM_REGION_REF_TYPE_POINTER, type, {at}, {(const char *)text}};
        nvtxMemRegionsNameBatch_t batch = {NVTX_EXT_COMPATID_MEM, sizeof batch, 0, 1,
                                           sizeof naming,         &naming};
        nvtxMemRegionsName(domain, &batch);
    }
};

SCENARIO(region_is_resized) {
    Device arena;
    Annotated pool(arena, SIZE);
    pool.add(arena + 100, 50);
    pool.name(arena + 100, NVTX_MESSAGE_TYPE_ASCII, "spectrum");
    pool.resize(arena + 100, 200);
    cudaMemset(arena + 100, 0, 200 + bug);
    pool.end();
}

SCENARIO(region_is_empty_for_a_while) {
    Device arena;
    Annotated pool(arena, SIZE);
    nvtxMemRegionHandle_t region = pool.add(arena + 100, 50);
    pool.resize(arena + 100, 0);
    pool.resize(arena + 100, 200);
    cudaMemset(arena + 100, 0, 200 + bug);
    pool.remove(region);
    pool.remove(pool.add(arena + 100, 0));
    pool.end();
}

SCENARIO(region_is_returned_during_a_capture) {
    Array<int> arena(8 * CHUNK);
    Stream stream;
    Annotated pool(arena, 8 * CHUNK_BYTES);
    nvtxMemRegionHandle_t region = pool.add(arena, CHUNK_BYTES);
    capture_temporary(arena, stream, [&] { pool.remove(region); });
    pool.remove(pool.add(arena, CHUNK_BYTES));
    if (bug)
        cudaMemset(arena, 0, 1);
    pool.end();
}

SCENARIO(region_is_used_after_a_reset) {
    Device arena;
    Annotated pool(arena, SIZE);
    pool.add(arena + 100, 50);
    pool.name(arena + 100, NVTX_MESSAGE_TYPE_UNICODE, L"wide");
    nvtxMemHeapReset(pool.domain, pool.heap);
    if (!bug)
        pool.add(arena + 100, 50);
    cudaMemset(arena + 100, 0, 50);
    pool.end();
}

SCENARIO(region_is_unregistered_twice) {
    Device arena;
    Annotated pool(arena, SIZE);
    nvtxMemRegionHandle_t region = pool.add(arena, 50);
    for (int i = 0; i <= bug; i++)
        pool.remove(region);
    pool.end();
}

SCENARIO(region_outlives_the_region_around_it) {
    Device arena;
    Annotated outer(arena, SIZE), inner(arena + 1000, 1000);
    nvtxMemRegionHandle_t patch = outer.add(arena + 1000, 1000), flux = inner.add(arena + 1200, 10);
    inner.name(arena + 1200, NVTX_MESSAGE_TYPE_REGISTERED,
               nvtxDomainRegisterStringA(inner.domain, "flux"));
    if (!bug)
        inner.remove(flux);
    outer.remove(patch);
    inner.end(), outer.end();
}

SCENARIO(plain_block_is_named) {
    Device block;
    Heap host;
    Annotated layout(block, SIZE, NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT), on_host(host, SIZE);
    layout.add(block + 8, 8);
    on_host.remove(on_host.add(host, 8));
    layout.name(block, NVTX_MESSAGE_TYPE_ASCII, "mesh");
    cudaMemset(block + 8, 0, SIZE - 8 + bug);
    layout.end(), on_host.end();
}
#endif

/* Finds its tool, and tells it of a View and a kernel, as Kokkos does. */
SCENARIO(view_is_overrun) {
    enum { HEADER = 128 };
    struct Space {
        char name[64];
    };
    const char *path = getenv("KOKKOS_PROFILE_LIBRARY"), *newer = getenv("KOKKOS_TOOLS_LIBS");
    REQUIRE(!path != !newer);
    void *tool = dlopen(path ? path : newer, RTLD_NOW | RTLD_GLOBAL);
    auto settings = (void (*)(uint32_t, bool *))dlsym(tool, "kokkosp_request_tool_settings");
    auto allocated =
        (void (*)(Space, const char *, const void *, uint64_t))dlsym(tool, "kokkosp_allocate_data");
    auto begin =
        (void (*)(const char *, uint32_t, uint64_t *))dlsym(tool, "kokkosp_begin_parallel_for");
    auto end = (void (*)(uint64_t))dlsym(tool, "kokkosp_end_parallel_for");
    bool fences = true;
    uint64_t id = 0;
    if (settings)
        settings(1, &fences);
    printf("fences %d\n", fences);
    char *record, header[HEADER] = "";
    MUST(cudaMalloc(&record, HEADER + CHUNK_BYTES));
    allocated({"Cuda"}, "density", record, CHUNK_BYTES);
    MUST(cudaMemcpy(record, header, HEADER, TO_DEVICE));
    begin("advect <x>", 0, &id);
    fill<<<1, CHUNK>>>((int *)(record + HEADER), -bug, 1);
    end(id);
    MUST(cudaDeviceSynchronize());
    MUST(cudaFree(record));
}
