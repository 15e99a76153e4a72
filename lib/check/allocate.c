#include "check/allocate.h"
#include "base/locks.h"
#include "check/diagnose.h"
#include "check/quarantine.h"
#include "report/summary.h"
#include <string.h>

static cuw_result ask(const cuw_request *request, size_t bytes, void **ptr) {
    *ptr = request->host;
    return request->acquire ? request->acquire(request, bytes, ptr)
                            : cuw_device->acquire(&request->memory, bytes, ptr);
}

static cuw_block plan(cuw_call *call, const cuw_request *request) {
    const cuw_memory *memory = &request->memory;
    size_t slack = request->alignment > CUW_ALIGNMENT ? request->alignment : 0;
    return (cuw_block){.bytes = request->bytes,
                       .extent = cuw_add(request->bytes, slack),
                       .row_bytes = request->row_bytes,
                       .label = request->label ? request->label : "",
                       .allocated_at = cuw_call_stack(call),
                       .born = request->born,
                       .owner = request->owner,
                       .space = (uint8_t)memory->space,
                       .cuda_flags = (uint8_t)memory->cuda_flags,
                       .alignment_log2 = (uint8_t)(slack ? __builtin_ctzl(slack) : 0),
                       .ordered = memory->ordered,
                       .registered = memory->registered,
                       .mapped = memory->space == CUW_SPACE_PINNED &&
                                 (memory->cuda_flags & CUW_HOST_MAPPED),
                       .kept = request->kept};
}

/* Asks for the block's extent, and fills in where it is. The quarantine gives way if need be. */
static cuw_result obtain(const cuw_request *request, cuw_block *block) {
    void *start;
    cuw_result result = ask(request, block->extent, &start);
    if (result == CUW_RESULT_NO_MEMORY && cuw_quarantine_drain())
        result = ask(request, block->extent, &start);
    if (result)
        return result;
    cuw_attributes attributes;
    cuw_device->query((uintptr_t)start, &attributes);
    block->start = (uintptr_t)start;
    block->base = cuw_round_up(block->start, (size_t)1 << block->alignment_log2);
    if (block->ordered && attributes.space != CUW_SPACE_PAGEABLE)
        block->space = (uint8_t)attributes.space;
    block->id = attributes.id;
    block->device = (int16_t)attributes.device;
    block->context = cuw_device->context();
    return CUW_RESULT_OK;
}

static cuw_result zero(const cuw_request *request, const cuw_block *block) {
    if (block->space == CUW_SPACE_PINNED) {
        memset((void *)block->base, 0, block->bytes);
        return CUW_RESULT_OK;
    }
    cuw_transfer fill = {
        .to = cuw_end_of(cuw_region_linear(block->base, block->bytes), CUW_SIDE_DEVICE),
        .is_fill = true,
        .async = true,
        .stream = block->ordered ? request->memory.stream : CUW_STREAM_PER_THREAD};
    cuw_result result = cuw_device->transfer(&fill);
    return result || block->ordered ? result : cuw_device->stream_synchronize(fill.stream);
}

static bool record(const cuw_block *block) {
    cuw_place_make_room(block->start, block->extent);
    cuw_lock(CUW_LOCK_REGISTRY);
    bool recorded = cuw_blocks_add(block) != NULL;
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (recorded && block->registered && cuw_heap)
        cuw_heap->mark(block->base);
    cuw_count(recorded ? CUW_COUNT_ALLOCATIONS : CUW_COUNT_UNRECORDED);
    return recorded;
}

static void *fail(cuw_call *call, const cuw_request *request, cuw_result result) {
    if (result == CUW_RESULT_NO_MEMORY && call->is_api) {
        cuw_report report;
        cuw_report_init(&report, CUW_KIND_OUT_OF_MEMORY, "%s of %zu bytes failed: out of memory",
                        call->name, request->bytes);
        report.severity = CUW_WARNING;
        report.label = request->label ? request->label : "";
        call->status = CUW_ERROR_OUT_OF_MEMORY;
        cuw_call_report(call, &report);
    }
    cuw_call_outcome(call, result);
    return NULL;
}

void *cuw_check_allocate(cuw_call *call, const cuw_request *request) {
    const cuw_memory *memory = &request->memory;
    if (cuw_size_wrapped(request->bytes)) {
        cuw_report report;
        cuw_diagnose_size(call->name, request->bytes, &report);
        report.label = request->label ? request->label : "";
        cuw_call_report(call, &report);
        call->result = CUW_RESULT_NO_MEMORY;
        return NULL;
    }
    if (!request->bytes && !request->acquire && !memory->registered)
        return NULL;

    cuw_block block = plan(call, request);
    cuw_result result;
    do
        result = obtain(request, &block);
    while (!result && block.start && cuw_quarantine_shield(&block));
    if (result || !block.start)
        return fail(call, request, result);
    if (request->zero)
        result = zero(request, &block);
    /* What is allocated during a capture is the graph's, at each of its launches. */
    bool graphs = memory->ordered && cuw_device->stream_capturing(memory->stream);
    if (!result && graphs)
        cuw_count(CUW_COUNT_UNRECORDED);
    else if (!result && !record(&block) && call->is_api)
        result = CUW_RESULT_NO_MEMORY;
    if (!result)
        return (void *)block.base;
    cuw_device->release(memory, (void *)block.start);
    return fail(call, request, result);
}
