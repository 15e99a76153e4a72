/* The simulator: the backend for a machine without a GPU. Each call answers with CUDA's status. */
#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "device/compare.h"
#include "device/guard.h"
#include "device/sim/kernels/kernels.h"
#include "device/sim/memory/allocations.h"
#include "device/sim/memory/heap.h"
#include "device/sim/memory/transfer.h"
#include "device/sim/queues.h"

static cuw_result device_count(int *count) {
    *count = cuw_sim_device_count();
    return CUW_RESULT_OK;
}

static cuw_result get_device(int *device) {
    *device = cuw_sim_device();
    return CUW_RESULT_OK;
}

static cuw_result set_device(int device) {
    if (device < 0 || device >= cuw_sim_device_count())
        return CUW_RESULT_INVALID_DEVICE;
    cuw_sim_current = cuw_sim_primary(device);
    cuw_sim_context_ensure();
    return CUW_RESULT_OK;
}

static cuw_result memory_info(size_t *free_bytes, size_t *total_bytes) {
    cuw_sim_context_ensure();
    cuw_lock(CUW_LOCK_SIMULATOR);
    *total_bytes = cuw_options.host_capacity;
    *free_bytes = *total_bytes - cuw_allocations_used(cuw_sim_device());
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return CUW_RESULT_OK;
}

static cuw_result synchronize(void) {
    cuw_queues_await(cuw_queues_of_device(cuw_sim_device()));
    return cuw_sim_finish_wait();
}

static cuw_result reset(void) {
    cuw_sim_context_ensure();
    int device = cuw_sim_device();
    uint32_t number = cuw_sim_current->number;
    synchronize();
    bool was_last = cuw_sim_context_stop(cuw_sim_current);
    if (was_last) {
        cuw_sim_forget_failure(device);
        cuw_sim_forget_heap(device);
    }
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_allocations_reset(number, was_last);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return CUW_RESULT_OK;
}

/* When the program uses only cuwarden's API, no CUDA runtime starts a context, so this does. */
static uint32_t context(void) {
    if (!cuw_process.has_hooks)
        cuw_sim_context_ensure();
    return cuw_sim_current ? cuw_sim_current->number : 0;
}

static cuw_result acquire(const cuw_memory *memory, size_t bytes, void **ptr) {
    cuw_sim_context_ensure();
    if (cuw_sim_failure())
        return cuw_sim_failure();
    if (memory->registered && (!*ptr || !bytes))
        return CUW_RESULT_INVALID_VALUE;
    if (!bytes) {
        *ptr = NULL;
        return CUW_RESULT_OK;
    }
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_result result = cuw_allocations_add(memory, cuw_sim_device(), bytes, ptr);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return result;
}

static cuw_allocation *find_releasable(const cuw_memory *memory, uintptr_t base) {
    cuw_allocation *found = cuw_allocations_find(base, 1);
    bool suits = found && found->attributes.base == base && !found->is_mapping &&
                 found->memory.registered == memory->registered &&
                 (found->memory.space == CUW_SPACE_PINNED && !found->pool) ==
                     (memory->space == CUW_SPACE_PINNED && !found->pool);
    return suits ? found : NULL;
}

static void remove_allocation(void *attributes) {
    const cuw_attributes *wanted = attributes;
    cuw_allocation *found = cuw_allocations_find(wanted->base, 1);
    if (found && found->attributes.id == wanted->id)
        cuw_allocations_remove(found);
}

static cuw_result release(const cuw_memory *memory, void *ptr) {
    if (!ptr && !memory->registered)
        return CUW_RESULT_OK;
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = find_releasable(memory, (uintptr_t)ptr);
    cuw_allocation block = found ? *found : (cuw_allocation){0};
    bool unknown = ptr && !cuw_allocations_find((uintptr_t)ptr, 1);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (!found)
        return memory->registered && unknown ? CUW_RESULT_NOT_REGISTERED : CUW_RESULT_INVALID_VALUE;
    if (memory->ordered && memory->stream)
        return cuw_queues_add(memory->stream, remove_allocation, &block.attributes,
                              sizeof block.attributes, NULL);
    if (!block.memory.ordered) {
        cuw_queues_await(cuw_queues_of_device(
            block.memory.space == CUW_SPACE_DEVICE ? block.attributes.device : CUW_ALL_DEVICES));
        if (cuw_sim_finish_wait())
            return cuw_sim_failure();
    }
    cuw_lock(CUW_LOCK_SIMULATOR);
    remove_allocation(&block.attributes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return CUW_RESULT_OK;
}

static cuw_result query(uintptr_t address, cuw_attributes *attributes) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    *attributes = found ? found->attributes : (cuw_attributes){0};
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return CUW_RESULT_OK;
}

static cuw_result identify(uintptr_t address, uint64_t *id) {
    cuw_attributes attributes;
    query(address, &attributes);
    *id = attributes.id;
    return CUW_RESULT_OK;
}

static bool shares_page_tables(void) {
    return false;
}

static cuw_result stream_synchronize(cuw_stream stream) {
    if (cuw_queues_is_destroyed(stream))
        return CUW_RESULT_INVALID_HANDLE;
    cuw_queues_await(cuw_queues_of_stream(stream));
    return cuw_sim_finish_wait();
}

static bool stream_capturing(cuw_stream stream) {
    return cuw_queues_capture_mark(stream);
}

static const char *describe(cuw_result result) {
    switch (result) {
    case CUW_RESULT_OK:
        return "no error";
    case CUW_RESULT_INVALID_VALUE:
        return "invalid argument";
    case CUW_RESULT_NO_MEMORY:
        return "out of memory";
    case CUW_RESULT_INVALID_DEVICE:
        return "invalid device ordinal";
    case CUW_RESULT_INVALID_HANDLE:
        return "invalid resource handle";
    case CUW_RESULT_ALREADY_REGISTERED:
        return "part of the range is already registered";
    case CUW_RESULT_NOT_REGISTERED:
        return "the pointer is not registered";
    default:
        return cuw_device_status_text(result);
    }
}

const cuw_backend cuw_sim_backend = {
    .name = "host",
    .guard = &cuw_sim_guard,
    .compare = &cuw_sim_compare,
    .device_count = device_count,
    .get_device = get_device,
    .set_device = set_device,
    .memory_info = memory_info,
    .synchronize = synchronize,
    .reset = reset,
    .context = context,
    .context_alive = cuw_sim_context_is_active,
    .acquire = acquire,
    .release = release,
    .query = query,
    .identify = identify,
    .transfer = cuw_sim_transfer,
    .syncs_memops = cuw_sim_syncs_memops,
    .shares_page_tables = shares_page_tables,
    .stream_create = cuw_queues_create_stream,
    .stream_destroy = cuw_queues_destroy_stream,
    .stream_synchronize = stream_synchronize,
    .stream_flags = cuw_queues_stream_flags,
    .stream_capturing = stream_capturing,
    .describe = describe,
};
