/* Carries out the simulator's copies and fills. A transfer runs during its call if CUDA would
 * finish it before returning, or if its stream is idle. Otherwise it is queued, and a source that
 * CUDA reads during the call is first copied to a staging buffer. */
#include "device/sim/memory/transfer.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/reach.h"
#include "device/guard.h"
#include "device/pattern.h"
#include "device/sim/direct.h"
#include "device/sim/engine.h"
#include "device/sim/kernels/kernels.h"
#include "device/sim/memory/allocations.h"
#include "device/sim/queues.h"
#include "ptx/execute/memory/shadow.h"
#include <wchar.h>

bool cuw_sim_syncs_memops(uintptr_t to, uintptr_t from) {
    enum { SYNC_MEMOPS = 0x80 };
    (void)to, (void)from;
    return cuw_sim_current && cuw_sim_current->flags & SYNC_MEMOPS;
}

/* Returns the end of the memory that a transfer starting in this allocation may use. Adjacent
 * mappings count as one allocation, up to the first that no device has access to. */
static uintptr_t usable_end(const cuw_allocation *first) {
    uintptr_t end = first->attributes.base;
    if (!first->is_mapping)
        return end + first->attributes.bytes;
    for (const cuw_allocation *at = first; at && at->users; at = cuw_allocations_find(end, 1))
        end += at->attributes.bytes;
    return end;
}

/* Whether CUDA would accept this end of a transfer. Sets the attributes of the memory there. */
static bool accepts(const cuw_operand *operand, bool write, cuw_attributes *attributes) {
    const cuw_region *region = &operand->region;
    const cuw_allocation *found = cuw_allocations_find(region->start, 1);
    *attributes = found ? found->attributes : (cuw_attributes){0};
    if (!found) /* Unmapped host memory is refused, where CUDA would crash. */
        return operand->side != CUW_SIDE_DEVICE &&
               cuw_reach(region->start, region->width, write) == region->width;
    return cuw_add(region->start, cuw_region_span(region)) <= usable_end(found);
}

/* Returns null for memory that host code can access directly. */
static cuw_storage *storage_at(uintptr_t address) {
    const cuw_allocation *found = cuw_allocations_find(address, 1);
    return found ? found->storage : NULL;
}

/* Marks the target of a copy as undefined where its pinned source was never written. Writes by the
 * host are not seen, so the only evidence is a run of the fill pattern. A single matching word may
 * be the program's own data. */
static void mark_unwritten_runs(uintptr_t to_host, uintptr_t from, size_t bytes) {
    const wchar_t *at = (const wchar_t *)cuw_round_up(from, 4),
                  *end = (const wchar_t *)cuw_round_down(from + bytes, 4);
    while (at < end && (at = wmemchr(at, CUW_WORD_UNWRITTEN, (size_t)(end - at)))) {
        uintptr_t first = (uintptr_t)at;
        while (at < end && *at == CUW_WORD_UNWRITTEN)
            at++;
        if ((uintptr_t)at - first >= CUW_UNWRITTEN_RUN)
            cuw_shadow_set(to_host + (first - from), (uintptr_t)at - first, true);
    }
}

static bool may_hold_fill(uintptr_t host) {
    const cuw_allocation *found = cuw_allocations_find(host, 1);
    return found && found->attributes.space == CUW_SPACE_PINNED && !found->memory.registered;
}

static void copy_row(cuw_storage *to_storage, uintptr_t to, const cuw_storage *from_storage,
                     uintptr_t from, size_t bytes, bool source_may_hold_fill) {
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
    if (!to_storage || to == from || !cuw_sim_has_shadow())
        return;
    if (from_storage)
        cuw_shadow_copy(cuw_storage_host(to_storage, to), cuw_storage_host(from_storage, from),
                        bytes);
    else if (source_may_hold_fill && cuw_sim_follows_undefined())
        mark_unwritten_runs(cuw_storage_host(to_storage, to), from, bytes);
}

void cuw_sim_read(uintptr_t address, void *into, size_t bytes) {
    copy_row(NULL, (uintptr_t)into, storage_at(address), address, bytes, false);
}

static void fill_row(cuw_storage *storage, uintptr_t at, uint32_t word, size_t bytes) {
    if (storage)
        cuw_storage_fill(storage, at, word, bytes);
    else
        cuw_pattern_fill((void *)at, at, word, bytes);
}

typedef struct {
    cuw_transfer transfer;
    cuw_attributes ends[2];
    void *staged; /* A copy of the source, or null. */
} task;

static bool is_still_allocated(const cuw_attributes *attributes) {
    const cuw_allocation *found = attributes->id ? cuw_allocations_find(attributes->base, 1) : NULL;
    return !attributes->id || (found && found->attributes.id == attributes->id);
}

/* `to` and `from` are the task's regions, or temporary buffers that stand in for them. */
static void move_rows(const task *work, const cuw_region *to, const cuw_region *from) {
    cuw_storage *to_storage = storage_at(to->start), *from_storage = storage_at(from->start);
    bool source_may_hold_fill = may_hold_fill(work->transfer.from.region.start);
    uint32_t word = (uint32_t)work->transfer.value;
    word = work->transfer.fills_words ? word : (uint8_t)word * 0x01010101U;
    for (size_t row = 0; row < to->rows * to->layers; row++)
        if (work->transfer.is_fill)
            fill_row(to_storage, cuw_region_row(to, row), word, to->width);
        else
            copy_row(to_storage, cuw_region_row(to, row), from_storage, cuw_region_row(from, row),
                     to->width, source_may_hold_fill);
}

static void carry_out_now(const task *work) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    if (is_still_allocated(&work->ends[0]) && is_still_allocated(&work->ends[1]))
        move_rows(work, &work->transfer.to.region, &work->transfer.from.region);
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

/* If the checkers may have protected the region's pages, points the region to a buffer with the
 * same alignment, and returns that buffer for the caller to free. Otherwise returns null. */
static void *move_to_buffer(cuw_region *region, const cuw_attributes *end) {
    const size_t alignment = sizeof(uint64_t);
    char *buffer = end->space == CUW_SPACE_PINNED && cuw_region_solid(region)
                       ? cuw_heap_alloc(cuw_region_span(region) + alignment)
                       : NULL;
    if (buffer)
        region->start = (uintptr_t)buffer + region->start % alignment;
    return buffer;
}

/* The transfer's call has returned, so its pinned memory may be watched by now. A faulty program
 * may even have freed one of its ends. */
static void carry_out_later(void *data) {
    const task *work = data;
    cuw_region to = work->transfer.to.region, from = work->transfer.from.region;
    if (is_still_allocated(&work->ends[0]) && is_still_allocated(&work->ends[1])) {
        void *target = move_to_buffer(&to, &work->ends[0]),
             *source = move_to_buffer(&from, &work->ends[1]);
        if (source)
            cuw_engine_read((void *)from.start, work->transfer.from.region.start,
                            cuw_region_span(&from));
        move_rows(work, &to, &from);
        if (target)
            cuw_engine_write(work->transfer.to.region.start, (void *)to.start,
                             cuw_region_span(&to));
        cuw_heap_free(target);
        cuw_heap_free(source);
    }
    cuw_heap_free(work->staged);
}

static bool stage_source(task *work) {
    cuw_region *from = &work->transfer.from.region;
    void *staged = cuw_heap_alloc(from->width * from->rows * from->layers);
    if (!staged)
        return false;
    task staging = {.transfer.from = work->transfer.from, .ends[1] = work->ends[1]};
    *from = staging.transfer.to.region = cuw_region_3d((uintptr_t)staged, from->width, from->rows,
                                                       from->width, from->rows, from->layers);
    carry_out_now(&staging);
    work->staged = staged;
    work->ends[1] = (cuw_attributes){0};
    return true;
}

static cuw_result enqueue(task *work, bool source_is_read_now) {
    cuw_stream stream = work->transfer.stream;
    if (cuw_queues_ready(stream)) {
        carry_out_now(work);
        return CUW_RESULT_OK;
    }
    if (source_is_read_now && !stage_source(work))
        return CUW_RESULT_NO_MEMORY;
    cuw_result result = cuw_queues_add(stream, carry_out_later, work, sizeof *work, NULL);
    if (result)
        cuw_heap_free(work->staged);
    return result;
}

/* Looks up both ends of the transfer, and returns whether CUDA would accept them. */
static bool find_ends(task *work) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    bool valid = accepts(&work->transfer.to, true, &work->ends[0]) &&
                 (work->transfer.is_fill || accepts(&work->transfer.from, false, &work->ends[1]));
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return valid;
}

bool cuw_sim_transfer_is_valid(const cuw_transfer *transfer) {
    return find_ends(&(task){*transfer});
}

cuw_result cuw_sim_transfer(const cuw_transfer *transfer) {
    task work = {*transfer, {{0}, {.space = CUW_SPACE_DEVICE}}, NULL};
    cuw_sim_context_ensure();
    if (cuw_queues_is_destroyed(transfer->stream))
        return CUW_RESULT_INVALID_HANDLE;
    if (cuw_region_empty(&transfer->to.region))
        return CUW_RESULT_OK;
    if (!find_ends(&work))
        return CUW_RESULT_INVALID_VALUE;
    cuw_returns returns = cuw_transfer_returns(transfer, work.ends[0].space, work.ends[1].space);
    bool joins = cuw_transfer_joins_devices(transfer, &work.ends[0], &work.ends[1]);
    bool ends = returns >= CUW_RETURNS_PERHAPS_WHEN_DONE || joins ||
                (!transfer->async && cuw_sim_syncs_memops(0, 0));
    bool waits = ends || returns == CUW_RETURNS_WHEN_STAGED;
    if (waits)
        cuw_queues_await(joins ? cuw_queues_of_device(CUW_ALL_DEVICES)
                               : cuw_queues_of_stream(transfer->stream));
    if (waits ? cuw_sim_finish_wait() : cuw_sim_failure())
        return cuw_sim_failure();
    if (!ends)
        return enqueue(&work, transfer->source_read_in_call ||
                                  (work.ends[1].space == CUW_SPACE_PAGEABLE && !cuw_sim_runs_node));
    carry_out_now(&work);
    return CUW_RESULT_OK;
}
