#include "entry/sim/graph_memory.h"
#include "base/heap.h"
#include "base/locks.h"
#include "device/sim/allocations.h"
#include "device/sim/queues.h"
#include "ops/allocate.h"
#include "ops/free.h"

struct sim_graph_block {
    void *address;
    size_t bytes;
    int device;
    cudaEvent_t freed; /* at its latest free in a stream */
    size_t references; /* of nodes, and one more while it is allocated */
    _Atomic bool is_allocated;
    UT_hash_handle hh;
};

/* Under CUW_LOCK_ENTRANCE, as are the references. */
static sim_graph_block *blocks;
static uint64_t usage[CUW_SIM_MOST_DEVICES][cudaGraphMemAttrReservedMemHigh + 1];

static bool is_device(int device) {
    return device >= 0 && device < cuw_sim_device_count();
}

static cudaError_t reserve(sim_graph_block *block) {
    SIM_BEGIN(call);
    call.name = "a graph's allocation";
    int current = cuw_sim_device;
    cuw_sim_device = block->device;
    block->address = cuw_check_allocate(
        &call, &(cuw_allocation_arguments){{CUW_SPACE_DEVICE}, block->bytes, .kept = true});
    cuw_sim_device = current;
    return sim_end(&call);
}

/* In a stream of its own, because the end of a graph waits for nothing. */
static void give_back(const sim_graph_block *block) {
    cudaStream_t stream;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
        return;
    cudaStreamWaitEvent(stream, block->freed, 0);
    SIM_BEGIN(call);
    call.name = "the end of a graph";
    cuw_check_free(&call, &(cuw_free_arguments){block->address, CUW_RELEASE_ASYNC, stream});
    sim_end(&call);
    cudaStreamDestroy(stream);
}

static void destroy(sim_graph_block *block) {
    if (block->address)
        give_back(block);
    if (block->freed)
        cudaEventDestroy(block->freed);
    cuw_heap_free(block);
}

static cudaError_t record(sim_graph_block *block) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_ADD_PTR(blocks, address, block);
    bool added = block->hh.tbl;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return added ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t sim_graph_block_create(sim_graph_block **block, size_t bytes, int device) {
    if (!bytes || !is_device(device))
        return cudaErrorInvalidValue;
    sim_graph_block *made = cuw_heap_alloc(sizeof *made);
    if (!made)
        return cudaErrorMemoryAllocation;
    *made = (sim_graph_block){.bytes = bytes, .device = device, .references = 1};
    cudaError_t error = cuw_sim_create_event(&made->freed, cudaEventDisableTiming);
    error = error ? error : reserve(made);
    error = error ? error : record(made);
    if (error)
        destroy(made);
    else
        *block = made;
    return error;
}

sim_graph_block *sim_graph_block_find(const void *address) {
    sim_graph_block *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(blocks, &address, found);
    if (found)
        found->references++;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return found;
}

void sim_graph_block_retain(sim_graph_block *block) {
    sim_graph_block_find(block->address);
}

void sim_graph_block_release(sim_graph_block *block) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    bool is_last = !--block->references;
    if (is_last)
        HASH_DELETE(hh, blocks, block);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (is_last)
        destroy(block);
}

struct cudaMemAllocNodeParams sim_graph_block_describe(const sim_graph_block *block) {
    return (struct cudaMemAllocNodeParams){
        .poolProps = {.allocType = cudaMemAllocationTypePinned,
                      .location = {cudaMemLocationTypeDevice, block->device}},
        .bytesize = block->bytes,
        .dptr = block->address};
}

bool sim_graph_block_is_allocated(const sim_graph_block *block) {
    return block->is_allocated;
}

/* Returns whether the state was another. The caller has a reference. */
static bool set_allocated(sim_graph_block *block, bool is_allocated) {
    uint64_t *bytes = usage[block->device];
    cuw_lock(CUW_LOCK_ENTRANCE);
    bool changes = block->is_allocated != is_allocated;
    if (changes) {
        block->is_allocated = is_allocated;
        block->references += is_allocated ? 1 : SIZE_MAX;
        bytes[cudaGraphMemAttrUsedMemCurrent] += is_allocated ? block->bytes : -block->bytes;
    }
    for (size_t i = 0; i < CUW_COUNT(*usage); i++)
        bytes[i] = cuw_max(bytes[i], bytes[cudaGraphMemAttrUsedMemCurrent]);
    cuw_block record;
    if (cuw_blocks_holding((uintptr_t)block->address, &record))
        cuw_blocks_set_flags(&record, is_allocated ? 0 : CUW_IS_KEPT, CUW_IS_KEPT);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return changes;
}

cudaError_t sim_graph_block_allocate(sim_graph_block *block, cuw_stream stream) {
    set_allocated(block, true);
    return cudaStreamWaitEvent(stream, block->freed, 0);
}

cudaError_t sim_graph_block_free(sim_graph_block *block, cuw_stream stream) {
    if (set_allocated(block, false))
        return stream ? cudaEventRecord(block->freed, stream) : cudaSuccess;
    SIM_BEGIN(call);
    cuw_call_reject(&call, CUW_KIND_DOUBLE_FREE,
                    "a graph's %zu-byte block at %p is freed, but no launch has allocated it since "
                    "it was made or last freed",
                    block->bytes, block->address);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr,
                                                    void *value) {
    if (!is_device(device))
        return sim_answer(cudaErrorInvalidDevice);
    if (!value || attr >= CUW_COUNT(*usage))
        return sim_answer(cudaErrorInvalidValue);
    cuw_lock(CUW_LOCK_ENTRANCE);
    *(uint64_t *)value = usage[device][attr];
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return sim_answer(cudaSuccess);
}

static cudaError_t lower(int device, enum cudaGraphMemAttributeType what,
                         enum cudaGraphMemAttributeType to) {
    if (!is_device(device))
        return sim_answer(cudaErrorInvalidDevice);
    cuw_lock(CUW_LOCK_ENTRANCE);
    usage[device][what] = usage[device][to];
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return sim_answer(cudaSuccess);
}

/* Only a high-water mark can be set, and only to zero. */
PROVIDED cudaError_t cudaDeviceSetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr,
                                                    void *value) {
    bool is_used = attr == cudaGraphMemAttrUsedMemHigh;
    if (!value || *(uint64_t *)value || (!is_used && attr != cudaGraphMemAttrReservedMemHigh))
        return sim_answer(cudaErrorInvalidValue);
    return lower(device, attr,
                 is_used ? cudaGraphMemAttrUsedMemCurrent : cudaGraphMemAttrReservedMemCurrent);
}

PROVIDED cudaError_t cudaDeviceGraphMemTrim(int device) {
    return lower(device, cudaGraphMemAttrReservedMemCurrent, cudaGraphMemAttrUsedMemCurrent);
}
