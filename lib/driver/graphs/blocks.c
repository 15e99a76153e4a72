/* Keeps the reference-counted blocks of graphs, and each device's statistics of graph memory. */
#include "driver/graphs/blocks.h"
#include "driver/memory/memory.h"

static sim_graph_block *blocks;
static uint64_t usage[CUW_SIM_MOST_DEVICES][CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH + 1];

static void remove_memory(void *address) {
    __auto_type found = cuw_allocations_find(*(const CUdeviceptr *)address, 1);
    if (found) /* A faulty program may have freed it meanwhile. */
        cuw_allocations_remove(found);
}

/* Destroying a graph does not wait, and its launches may still be using the block. So the memory is
 * removed only after all queued work. */
static void destroy_after_queued_work(sim_graph_block *block) {
    cuw_queues_add_after(cuw_queues_of_device(CUW_ALL_DEVICES), remove_memory, &block->address,
                         sizeof block->address);
    cuw_heap_free(block);
}

CUresult sim_graph_block_create(sim_graph_block **block, size_t bytes, int device, uint32_t users) {
    static const cuw_memory memory = {CUW_SPACE_DEVICE, .ordered = true, .has_own_range = true};
    NEED(bytes && !sim_check_device(device));
    sim_graph_block *made = cuw_heap_alloc(sizeof *made);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = (sim_graph_block){.bytes = bytes, .device = device, .references = 1};
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_result status = cuw_allocations_add(&memory, device, bytes, (void **)&made->address);
    if (!status)
        cuw_allocations_find(made->address, 1)->users = users | 1U << device;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (status) {
        cuw_heap_free(made);
        return (CUresult)status;
    }
    HASH_ADD(hh, blocks, address, sizeof made->address, made);
    if (!made->hh.tbl) {
        destroy_after_queued_work(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *block = made;
    return CUDA_SUCCESS;
}

sim_graph_block *sim_graph_block_find(CUdeviceptr address) {
    sim_graph_block *found;
    HASH_FIND(hh, blocks, &address, sizeof address, found);
    return found;
}

void sim_graph_block_release(sim_graph_block *block) {
    CUW_ASSERT_LOCKED(CUW_LOCK_DRIVER);
    CUW_ASSERT(block->references > (block->is_allocated ? 1U : 0U));
    if (--block->references)
        return;
    HASH_DELETE(hh, blocks, block);
    destroy_after_queued_work(block);
}

CUresult sim_graph_block_allocate(sim_graph_block *block, CUstream stream) {
    uint64_t *bytes = usage[block->device];
    CUW_ASSERT(!block->is_allocated);
    block->is_allocated = true;
    block->references++;
    bytes[CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT] += block->bytes;
    for (size_t i = 0; i < CUW_COUNT(*usage); i++)
        bytes[i] = cuw_max(bytes[i], bytes[CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT]);
    return (CUresult)cuw_queues_add_wait(stream, block->before_free);
}

CUresult sim_graph_block_free(sim_graph_block *block, CUstream stream) {
    if (!block->is_allocated)
        return sim_refuse_in_words(CUDA_ERROR_INVALID_VALUE,
                                   (cuw_report){CUW_CAUSE_PLAIN, CUW_KIND_DOUBLE_FREE},
                                   "a graph's %zu-byte block at %p is freed, but no launch has "
                                   "allocated it since it was made or last freed",
                                   block->bytes, (void *)block->address);
    block->is_allocated = false;
    block->before_free = stream ? cuw_queues_of_stream(stream) : (cuw_sim_work){0};
    usage[block->device][CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT] -= block->bytes;
    sim_graph_block_release(block);
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGetGraphMemAttribute)(CUdevice device, CUgraphMem_attribute attr, void *value) {
    TRY(sim_check_device(device));
    NEED(value && attr < CUW_COUNT(*usage));
    *(uint64_t *)value = usage[device][attr];
    return CUDA_SUCCESS;
}

/* Only a high-water mark can be set, and only to zero, which resets it to the current value. In the
 * enum, each mark directly follows its current value. */
PROVIDE(cuDeviceSetGraphMemAttribute)(CUdevice device, CUgraphMem_attribute attr, void *value) {
    TRY(sim_check_device(device));
    NEED(value && !*(const uint64_t *)value &&
         (attr == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attr == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH));
    usage[device][attr] = usage[device][attr - 1];
    return CUDA_SUCCESS;
}

PROVIDE(cuDeviceGraphMemTrim)(CUdevice device) {
    TRY(sim_check_device(device));
    usage[device][CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT] =
        usage[device][CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT];
    return CUDA_SUCCESS;
}
