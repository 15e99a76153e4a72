#include "ops/allocate.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/race/race.h"
#include "checkers/redzone/layout.h"
#include "checkers/redzone/pending.h"
#include "checkers/redzone/quarantine.h"
#include "checkers/redzone/stock.h"
#include "checkers/uninit/scan.h"
#include "checkers/usage/usage.h"
#include "core/diagnose.h"
#include "ops/wait.h"
#include "report/summary.h"
#include <stdatomic.h>
#include <string.h>

static cuw_result ask(const cuw_allocation_arguments *request, cuw_block *block) {
    if (block->fenced)
        return cuw_device->fence_map(block->extent, &block->start);
    if (cuw_quarantine_recycle(block))
        return CUW_RESULT_OK;
    void *start = request->host;
    cuw_result result = request->acquire
                            ? request->acquire(request, block->extent, &start)
                            : cuw_device->acquire(&request->memory, block->extent, &start);
    block->start = (uintptr_t)start;
    return result;
}

static cuw_block describe(cuw_call *call, const cuw_allocation_arguments *request) {
    const cuw_memory *memory = &request->memory;
    const cuw_stack *stack = cuw_call_stack(call);
    int device = 0;
    cuw_device->get_device(&device);
    return (cuw_block){
        .bytes = request->bytes,
        .row_bytes = request->row_bytes,
        .label = request->label ? request->label : "",
        .allocated_at = stack,
        .born = request->born,
        .owner = request->owner,
        .device = (int16_t)device,
        .space = (uint8_t)memory->space,
        .cuda_flags = (uint8_t)memory->cuda_flags,
        .alignment_log2 =
            (uint8_t)(request->alignment > CUW_ALIGNMENT ? __builtin_ctzl(request->alignment) : 0),
        .ordered = memory->ordered,
        .registered = memory->registered,
        .mapped = memory->space == CUW_SPACE_PINNED && (memory->cuda_flags & CUW_HOST_MAPPED),
        .kept = request->kept,
        /* What others carve out of their pools is not new when their users get it. */
        .filled = cuw_options.fill && !request->zero && !memory->registered &&
                  memory->space != CUW_SPACE_MANAGED && stack->origin == CUW_MODULE_PROGRAM};
}

/* If memory is short, first the quarantine gives way and then the padding. */
static cuw_result obtain(const cuw_allocation_arguments *request, cuw_block *block,
                         cuw_layout best) {
    cuw_result result;
    for (bool drained = false;;) {
        cuw_layout layout = cuw_layout_plan(block, best);
        if (!(result = ask(request, block)))
            break;
        cuw_layout_refund(block);
        if (result == CUW_RESULT_NO_MEMORY && !drained && (drained = true, cuw_quarantine_drain()))
            continue;
        if (layout == CUW_LAYOUT_BARE || (result != CUW_RESULT_NO_MEMORY && !block->fenced))
            return result;
        best = layout + 1;
    }
    cuw_attributes attributes = {0};
    if (block->space == CUW_SPACE_DEVICE && !block->ordered) /* it can lie nowhere else */
        cuw_device->identify(block->start, &attributes.id);
    else
        cuw_device->query(block->start, &attributes);
    cuw_layout_place(block);
    block->id = attributes.id;
    block->context = cuw_device->context();
    if (attributes.space != CUW_SPACE_PAGEABLE &&
        (attributes.device != block->device || attributes.space != block->space)) {
        cuw_layout_refund(block); /* from a pool that lies elsewhere */
        block->guarded = block->filled = false;
        block->device = (int16_t)attributes.device;
        block->space = (uint8_t)attributes.space;
    }
    return CUW_RESULT_OK;
}

static cuw_result zero(const cuw_allocation_arguments *request, const cuw_block *block) {
    if (block->space == CUW_SPACE_PINNED) {
        memset((void *)block->base, 0, block->bytes);
        return CUW_RESULT_OK;
    }
    cuw_transfer fill = {
        .to = cuw_operand_of(cuw_region_linear(block->base, block->bytes), CUW_SIDE_DEVICE),
        .is_fill = true,
        .async = true,
        .stream = block->ordered ? request->memory.stream : CUW_STREAM_PER_THREAD};
    cuw_result result = cuw_device->transfer(&fill);
    return result || block->ordered ? result : cuw_device->stream_synchronize(fill.stream);
}

bool cuw_allocate_record(cuw_block *block, cuw_stream stream) {
    if (!block->pooled && !block->armed)
        cuw_address_make_room(block->start, block->extent);
    /* Sweeps must not see its zones before they are armed. */
    if (!stream && !block->armed &&
        (cuw_waits_may_hang() || !cuw_patrol_now(NULL, block, CUW_ZONES_ARM)))
        block->guarded = block->filled = false;
    cuw_block unarmed = *block;
    unarmed.guarded &= !stream;
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *record = cuw_blocks_add(&unarmed);
    block->serial = record ? record->serial : 0;
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (!record || !stream)
        return record != NULL;
    bool sent = cuw_queue_check(block, CUW_ZONES_ARM, stream);
    block->guarded &= sent;
    cuw_lock(CUW_LOCK_REGISTRY);
    if ((record = cuw_blocks_again(block)))
        record->guarded = block->guarded;
    cuw_blocks_note_change();
    cuw_unlock(CUW_LOCK_REGISTRY);
    return true;
}

static void count(const cuw_block *block) {
    cuw_count(CUW_COUNT_ALLOCATIONS);
    if (!block->guarded && !block->registered && cuw_options.redzone)
        cuw_count(CUW_COUNT_UNGUARDED);
    if (cuw_options.fence && !block->fenced && block->space == CUW_SPACE_DEVICE)
        cuw_count(CUW_COUNT_UNFENCED);
}

static cuw_result obtain_unshielded(const cuw_allocation_arguments *request, cuw_block *block,
                                    cuw_layout best) {
    for (;;) {
        cuw_result result = obtain(request, block, best);
        if (result || !block->start || !cuw_quarantine_shield(block))
            return result;
        cuw_layout_refund(block);
    }
}

/* An empty block of our own comes first in each context. Its red zone guards the front of the
 * program's first block, and it keeps CUDA from unmapping the memory that decoys are cut from. */
static void drop_anchor(cuw_call *call, const cuw_block *first) {
    static _Atomic uint32_t anchored[64];
    if (first->space != CUW_SPACE_DEVICE || first->ordered || !cuw_options.redzone)
        return;
    uint32_t context = cuw_device->context();
    size_t unused;
    if (!context && !cuw_device->memory_info(&unused, &unused)) /* which starts one */
        context = cuw_device->context();
    if (!context || atomic_exchange(&anchored[context % CUW_COUNT(anchored)], context) == context)
        return;
    cuw_allocation_arguments request = {.memory = {CUW_SPACE_DEVICE}};
    cuw_block anchor = {.label = "",
                        .allocated_at = cuw_call_stack(call),
                        .device = first->device,
                        .space = CUW_SPACE_DEVICE,
                        .internal = true};
    if (!obtain_unshielded(&request, &anchor, CUW_LAYOUT_GUARDED) && anchor.start)
        cuw_allocate_record(&anchor, NULL);
}

static void *fail(cuw_call *call, const cuw_allocation_arguments *request, cuw_result result) {
    if (result == CUW_RESULT_NO_MEMORY && request->memory.space == CUW_SPACE_DEVICE &&
        cuw_options.summary)
        cuw_usage_exhausted(request->bytes);
    if (result == CUW_RESULT_NO_MEMORY && call->is_api) {
        cuw_report report;
        cuw_report_init(&report, CUW_KIND_OUT_OF_MEMORY, "%s of %zu bytes failed: out of memory",
                        call->name, request->bytes);
        report.severity = CUW_SEVERITY_WARNING;
        report.label = request->label ? request->label : "";
        call->status = CUW_ERROR_OUT_OF_MEMORY;
        cuw_call_report(call, &report);
    }
    cuw_call_outcome(call, result);
    return NULL;
}

static void give_back(const cuw_allocation_arguments *request, cuw_block *block) {
    cuw_layout_refund(block);
    if (!block->fenced) {
        cuw_device->release(&request->memory, (void *)block->start);
        return;
    }
    cuw_device->fence_unmap(block->start, block->extent);
    cuw_device->fence_release(block->start, block->extent);
}

static bool take_from_stock(const cuw_allocation_arguments *request, cuw_block *block) {
    size_t wanted, count = 0;
    if (cuw_stock_take(block, &wanted))
        return true;
    if (!wanted || cuw_waits_may_hang())
        return false;
    cuw_block blocks[CUW_SWEEP_BLOCKS];
    for (; count < wanted; count++) {
        blocks[count] = *block;
        blocks[count].internal = true;
        blocks[count].owner = 0;
        if (cuw_layout_plan(&blocks[count], CUW_LAYOUT_GUARDED) != CUW_LAYOUT_GUARDED)
            break;
        cuw_layout_refund(&blocks[count]);
        if (obtain_unshielded(request, &blocks[count], CUW_LAYOUT_GUARDED))
            break;
        if (!blocks[count].guarded) {
            give_back(request, &blocks[count]);
            break;
        }
    }
    for (size_t kept = cuw_stock_put(blocks, count); kept < count; kept++)
        give_back(request, &blocks[kept]);
    return cuw_stock_take(block, &wanted);
}

static void *allocate(cuw_call *call, const cuw_allocation_arguments *request) {
    const cuw_memory *memory = &request->memory;
    /* What is allocated during a capture is the graph's, at each of its launches. */
    bool graphs = memory->ordered && cuw_device->stream_capturing(memory->stream);
    cuw_block block = describe(call, request);
    if (cuw_usage_refuses(&block))
        return fail(call, request, CUW_RESULT_NO_MEMORY);
    drop_anchor(call, &block);
    cuw_result result =
        take_from_stock(request, &block)
            ? CUW_RESULT_OK
            : obtain_unshielded(request, &block, graphs ? CUW_LAYOUT_BARE : CUW_LAYOUT_FENCED);
    if (result)
        return fail(call, request, result);
    if (request->zero)
        result = zero(request, &block);
    bool recorded =
        !result && !graphs && cuw_allocate_record(&block, memory->ordered ? memory->stream : NULL);
    /* An unrecorded block can be handed out only if a plain free can release it. */
    if (!result && !recorded && !graphs && (call->is_api || block.fenced))
        result = CUW_RESULT_NO_MEMORY;
    if (result) {
        give_back(request, &block);
        return fail(call, request, result);
    }
    if (recorded)
        count(&block);
    else
        cuw_count(CUW_COUNT_UNRECORDED);
    if (recorded && block.ordered)
        cuw_races_note_lifetime(&block, false, memory->stream, block.allocated_at);
    if (block.filled)
        cuw_unwritten_may_hold(&block);
    if (block.registered && cuw_heap)
        cuw_heap->mark(block.base);
    cuw_usage_changed(call);
    return (void *)block.base;
}

void *cuw_check_allocate(cuw_call *call, const cuw_allocation_arguments *request) {
    if (!cuw_size_wrapped(request->bytes))
        return request->bytes || request->memory.registered ? allocate(call, request) : NULL;
    cuw_report report;
    cuw_diagnose_size(call->name, request->bytes, &report);
    report.label = request->label ? request->label : "";
    cuw_call_report(call, &report);
    call->result = CUW_RESULT_NO_MEMORY;
    return NULL;
}
