/* The calls that allocate and free memory synchronously, rather than in stream order. */
#include "driver/graphs/blocks.h"
#include "driver/graphs/captures.h"
#include "driver/memory/memory.h"

static CUresult acquire(cuw_memory memory, size_t bytes, void *result) {
    TRY(sim_need_context());
    NEED(result);
    if (!memory.registered)
        TRY(sim_capture_check_unsafe());
    return (CUresult)cuw_sim_backend.acquire(&memory, bytes, result);
}

static CUresult release(cuw_memory memory, void *block) {
    if (block && !memory.registered)
        TRY(sim_capture_check_unsafe());
    sim_unlock();
    cuw_result status = cuw_sim_backend.release(&memory, block);
    sim_lock();
    return (CUresult)status;
}

PROVIDE(cuMemAlloc_v2)(CUdeviceptr *dptr, size_t bytesize) {
    NEED(bytesize);
    return acquire((cuw_memory){CUW_SPACE_DEVICE}, bytesize, dptr);
}

PROVIDE(cuMemAllocPitch_v2)
(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height, unsigned ElementSizeBytes) {
    NEED(pPitch && (ElementSizeBytes == 4 || ElementSizeBytes == 8 || ElementSizeBytes == 16));
    *pPitch = cuw_round_up(WidthInBytes, CUW_PITCH_UNIT);
    return sim_cuMemAlloc_v2(dptr, cuw_bytes(*pPitch, Height));
}

PROVIDE(cuMemAllocManaged)(CUdeviceptr *dptr, size_t bytesize, unsigned flags) {
    NEED(bytesize && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    return acquire((cuw_memory){CUW_SPACE_MANAGED, .cuda_flags = flags}, bytesize, dptr);
}

PROVIDE(cuMemHostAlloc)(void **pp, size_t bytesize, unsigned Flags) {
    NEED(Flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    return acquire((cuw_memory){CUW_SPACE_PINNED, .cuda_flags = Flags}, bytesize, pp);
}

PROVIDE(cuMemAllocHost_v2)(void **pp, size_t bytesize) {
    return sim_cuMemHostAlloc(pp, bytesize, 0);
}

PROVIDE(cuMemHostRegister_v2)(void *p, size_t bytesize, unsigned Flags) {
    NEED(Flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    return acquire((cuw_memory){CUW_SPACE_PINNED, .registered = true, .cuda_flags = Flags},
                   bytesize, &p);
}
ALIAS(cuMemHostRegister, cuMemHostRegister_v2);

PROVIDE(cuMemFree_v2)(CUdeviceptr dptr) {
    sim_graph_block *block = sim_graph_block_find(dptr);
    if (block)
        return sim_graph_block_free(block, NULL);
    return release((cuw_memory){CUW_SPACE_DEVICE}, (void *)dptr);
}

PROVIDE(cuMemFreeHost)(void *p) {
    return release((cuw_memory){CUW_SPACE_PINNED}, p);
}

PROVIDE(cuMemHostUnregister)(void *p) {
    return release((cuw_memory){CUW_SPACE_PINNED, .registered = true}, p);
}

PROVIDE(cuMemGetInfo_v2)(size_t *free, size_t *total) {
    size_t free_bytes, total_bytes;
    TRY(sim_need_context());
    TRY(cuw_sim_backend.memory_info(&free_bytes, &total_bytes));
    GIVE(free, free_bytes);
    GIVE(total, total_bytes);
    return CUDA_SUCCESS;
}
