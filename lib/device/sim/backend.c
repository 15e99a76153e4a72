/* The backend for a machine without a GPU. Work is done at once, so no stream ever has any left,
 * and each call answers with the status that CUDA gives. */
#include "base/locks.h"
#include "base/options.h"
#include "base/reach.h"
#include "device/pattern.h"
#include "device/sim/allocations.h"
#include "device/sim/guard.h"
#include <stdatomic.h>
#include <string.h>

static _Thread_local int current_device;
static _Atomic uint32_t resets[CUW_SIM_DEVICES];

static size_t footprint(size_t bytes) {
    return cuw_round_up(bytes, CUW_PACKING);
}

static cuw_result device_count(int *count) {
    *count = CUW_SIM_DEVICES;
    return CUW_RESULT_OK;
}

static cuw_result get_device(int *device) {
    *device = current_device;
    return CUW_RESULT_OK;
}

static cuw_result set_device(int device) {
    if (device < 0 || device >= CUW_SIM_DEVICES)
        return CUW_RESULT_INVALID_DEVICE;
    current_device = device;
    return CUW_RESULT_OK;
}

static cuw_result memory_info(size_t *free_bytes, size_t *total_bytes) {
    cuw_lock(CUW_LOCK_BACKEND);
    *total_bytes = cuw_options.host_capacity;
    *free_bytes = *total_bytes - cuw_allocations_used(current_device);
    cuw_unlock(CUW_LOCK_BACKEND);
    return CUW_RESULT_OK;
}

static cuw_result synchronize(void) {
    return CUW_RESULT_OK;
}

static cuw_result reset(void) {
    cuw_lock(CUW_LOCK_BACKEND);
    cuw_allocations_reset(current_device);
    resets[current_device]++;
    cuw_unlock(CUW_LOCK_BACKEND);
    return CUW_RESULT_OK;
}

static uint32_t context_of(uint32_t device) {
    return 1 + device + CUW_SIM_DEVICES * resets[device];
}

static uint32_t context(void) {
    return context_of((uint32_t)current_device);
}

static bool context_alive(uint32_t number) {
    return number == context_of((number - 1) % CUW_SIM_DEVICES);
}

static cuw_result acquire(const cuw_memory *memory, size_t bytes, void **ptr) {
    if (memory->registered && (!*ptr || !bytes))
        return CUW_RESULT_INVALID_VALUE;
    if (!bytes) {
        *ptr = NULL;
        return CUW_RESULT_OK;
    }
    cuw_lock(CUW_LOCK_BACKEND);
    cuw_result result = cuw_allocations_add(memory, current_device, bytes, ptr);
    cuw_unlock(CUW_LOCK_BACKEND);
    return result;
}

static cuw_result release(const cuw_memory *memory, void *ptr) {
    if (!ptr && !memory->registered)
        return CUW_RESULT_OK;
    cuw_lock(CUW_LOCK_BACKEND);
    cuw_allocation *found = cuw_allocations_find((uintptr_t)ptr, 1);
    bool suits = found && found->attributes.base == (uintptr_t)ptr &&
                 found->memory.registered == memory->registered &&
                 (found->memory.space == CUW_SPACE_PINNED) == (memory->space == CUW_SPACE_PINNED);
    if (suits)
        cuw_allocations_remove(found);
    cuw_unlock(CUW_LOCK_BACKEND);
    if (suits)
        return CUW_RESULT_OK;
    return memory->registered && ptr && !found ? CUW_RESULT_NOT_REGISTERED
                                               : CUW_RESULT_INVALID_VALUE;
}

static cuw_result discard(uint32_t number, const cuw_memory *memory, void *ptr) {
    (void)number;
    return release(memory, ptr);
}

static cuw_result wait_like_free(uint32_t number, uintptr_t spent) {
    return discard(number, &(cuw_memory){.space = CUW_SPACE_DEVICE}, (void *)spent);
}

static cuw_result query(uintptr_t address, cuw_attributes *attributes) {
    cuw_lock(CUW_LOCK_BACKEND);
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    *attributes = found ? found->attributes : (cuw_attributes){0};
    cuw_unlock(CUW_LOCK_BACKEND);
    return CUW_RESULT_OK;
}

static cuw_result identify(uintptr_t address, uint64_t *id) {
    cuw_attributes attributes;
    query(address, &attributes);
    *id = attributes.id;
    return CUW_RESULT_OK;
}

/* Whether CUDA would accept this end of a transfer. Sets its storage, or null for host memory. */
static bool resolve(const cuw_operand *end, bool write, cuw_storage **storage) {
    const cuw_region *region = &end->region;
    const cuw_allocation *found = cuw_allocations_find(region->start, 1);
    *storage = found ? found->storage : NULL;
    if (!found) /* where CUDA would crash, this refuses */
        return end->side != CUW_SIDE_DEVICE &&
               cuw_reach(region->start, region->width, write) == region->width;
    return cuw_region_span(region) <=
           found->attributes.base + found->attributes.bytes - region->start;
}

static void copy_row(cuw_storage *to_storage, uintptr_t to, const cuw_storage *from_storage,
                     uintptr_t from, size_t bytes) {
    static char stage[64 * CUW_KIB];
    if (!to_storage && !from_storage)
        memmove((void *)to, (const void *)from, bytes);
    else if (!to_storage)
        cuw_storage_read(from_storage, from, (void *)to, bytes);
    else if (!from_storage)
        cuw_storage_write(to_storage, to, (const void *)from, bytes);
    else
        for (size_t done = 0; done < bytes; done += sizeof stage) {
            size_t part = cuw_min(bytes - done, sizeof stage);
            cuw_storage_read(from_storage, from + done, stage, part);
            cuw_storage_write(to_storage, to + done, stage, part);
        }
}

static void fill_row(cuw_storage *storage, uintptr_t at, uint32_t word, size_t bytes) {
    if (storage)
        cuw_storage_fill(storage, at, word, bytes);
    else
        cuw_pattern_fill((void *)at, at, word, bytes);
}

static cuw_result transfer(const cuw_transfer *work) {
    const cuw_region *to = &work->to.region;
    cuw_storage *to_storage = NULL, *from_storage = NULL;
    if (cuw_region_empty(to))
        return CUW_RESULT_OK;
    cuw_lock(CUW_LOCK_BACKEND);
    bool valid = resolve(&work->to, true, &to_storage) &&
                 (work->is_fill || resolve(&work->from, false, &from_storage));
    for (size_t row = 0; valid && row < to->rows * to->layers; row++)
        if (work->is_fill)
            fill_row(to_storage, cuw_region_row(to, row), (uint8_t)work->value * 0x01010101U,
                     to->width);
        else
            copy_row(to_storage, cuw_region_row(to, row), from_storage,
                     cuw_region_row(&work->from.region, row), to->width);
    cuw_unlock(CUW_LOCK_BACKEND);
    return valid ? CUW_RESULT_OK : CUW_RESULT_INVALID_VALUE;
}

static cuw_result peek(uint32_t number, uintptr_t address, void *into, size_t bytes) {
    (void)number;
    return transfer(&(cuw_transfer){
        .to = cuw_operand_of(cuw_region_linear((uintptr_t)into, bytes), CUW_SIDE_HOST),
        .from = cuw_operand_of(cuw_region_linear(address, bytes), CUW_SIDE_DEVICE)});
}

static cuw_result stage_of(uint32_t number, int lane, void **stage) {
    static unsigned char stages[CUW_SCAN_LANES][2 * CUW_STAGE_BYTES];
    (void)number;
    *stage = stages[lane];
    return CUW_RESULT_OK;
}

static cuw_result scan(uint32_t number, int lane, const cuw_scan *whole,
                       cuw_statistics_ *statistics) {
    static unsigned char parts[CUW_SCAN_LANES][2][32 * CUW_KIB];
    size_t bytes = cuw_type_bytes_(whole->options.type);
    cuw_scan part = {{(uintptr_t)parts[lane][0], (uintptr_t)parts[lane][1]},
                     .rows = 1,
                     .options = whole->options};
    for (size_t done = 0; done < whole->count * whole->rows; done += part.count) {
        size_t row = done / whole->count, column = done % whole->count;
        part.first = whole->first + done;
        part.count = cuw_min(whole->count - column, sizeof **parts / bytes);
        cuw_lock(CUW_LOCK_BACKEND);
        for (int i = 0; i < 2; i++) {
            uintptr_t from = whole->at[i] + row * whole->pitch[i] + column * bytes;
            const cuw_allocation *found = cuw_allocations_find(from, 1);
            copy_row(NULL, part.at[i], found ? found->storage : NULL, from, part.count * bytes);
        }
        cuw_unlock(CUW_LOCK_BACKEND);
        cuw_scan_on_host(&part, statistics);
    }
    return context_alive(number) ? CUW_RESULT_OK : CUW_RESULT_INVALID_VALUE;
}

/* A large block has gaps around it anyway. Like a stream-ordered one, it outlives a reset. */
static const cuw_memory mapping = {.space = CUW_SPACE_DEVICE, .ordered = true};

static cuw_result fence_map(size_t bytes, uintptr_t *start) {
    return acquire(&mapping, bytes, (void **)start);
}

static void fence_unmap(uintptr_t start, size_t bytes) {
    cuw_lock(CUW_LOCK_BACKEND);
    cuw_allocations_unmap(cuw_allocations_find(start, bytes));
    cuw_unlock(CUW_LOCK_BACKEND);
}

static void fence_release(uintptr_t start, size_t bytes) {
    cuw_storage_release(start, bytes);
}

/* A handle is a number that is never used again, with the flags in its low bits. */
static cuw_result stream_create(cuw_stream *stream, unsigned cuda_flags) {
    static atomic_uintptr_t created;
    if (cuda_flags > CUW_STREAM_NON_BLOCKING)
        return CUW_RESULT_INVALID_VALUE;
    *stream = (cuw_stream)(++created << 8 | cuda_flags << 4);
    return CUW_RESULT_OK;
}

static cuw_result stream_flags(cuw_stream stream, unsigned *cuda_flags) {
    *cuda_flags = (uintptr_t)stream >> 4 & CUW_STREAM_NON_BLOCKING;
    return CUW_RESULT_OK;
}

static cuw_result stream_call(cuw_stream stream) {
    (void)stream;
    return CUW_RESULT_OK;
}

static bool stream_capturing(cuw_stream stream) {
    (void)stream;
    return false;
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
    case CUW_RESULT_ALREADY_REGISTERED:
        return "part of the range is already registered";
    case CUW_RESULT_NOT_REGISTERED:
        return "the pointer is not registered";
    default:
        return "the call failed";
    }
}

const cuw_backend cuw_sim_backend = {
    .name = "host",
    .granule = CUW_PACKING,
    .footprint = footprint,
    .device_count = device_count,
    .get_device = get_device,
    .set_device = set_device,
    .memory_info = memory_info,
    .synchronize = synchronize,
    .reset = reset,
    .context = context,
    .context_alive = context_alive,
    .acquire = acquire,
    .release = release,
    .discard = discard,
    .wait_like_free = wait_like_free,
    .query = query,
    .identify = identify,
    .transfer = transfer,
    .peek = peek,
    .stage = stage_of,
    .scan = scan,
    .run_jobs = cuw_sim_check,
    .queue_check = cuw_sim_queue_check,
    .queue_quick_check = cuw_sim_queue_quick_check,
    .collect = cuw_sim_collect,
    .fence_map = fence_map,
    .fence_unmap = fence_unmap,
    .fence_release = fence_release,
    .stream_create = stream_create,
    .stream_destroy = stream_call,
    .stream_synchronize = stream_call,
    .stream_flags = stream_flags,
    .stream_capturing = stream_capturing,
    .describe = describe,
};
