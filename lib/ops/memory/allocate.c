/* Runs the steps of an allocation: plan the layout, get the memory, arm it, record it, and notify
 * the checkers. */
#include "ops/memory/allocate.h"
#include "allocator/check.h"
#include "allocator/layout.h"
#include "allocator/pending.h"
#include "allocator/quarantine.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "checkers/usage/usage.h"
#include "core/diagnose.h"
#include "core/events.h"
#include "device/guard.h"
#include "ops/launch/graph_blocks.h"
#include "ops/lookup.h"
#include "ops/memory/capacity.h"
#include "ops/pair.h"
#include "report/summary.h"
#include "sync/streams.h"
#include <stdatomic.h>
#include <string.h>

typedef struct {
    const cuw_allocation_arguments *request;
    cuw_block *block;
} attempt;

static cuw_result acquire(const void *data) {
    const cuw_allocation_arguments *request = ((const attempt *)data)->request;
    cuw_block *block = ((const attempt *)data)->block;
    if (block->layout == CUW_LAYOUT_FENCED)
        return cuw_device->guard->fence_map(block->extent, &block->start);
    if (cuw_quarantine_recycle(block))
        return CUW_RESULT_OK;
    void *start = request->host;
    cuw_result result = request->acquire
                            ? request->acquire(request->arguments, block->extent, &start)
                            : cuw_device->acquire(&request->memory, block->extent, &start);
    block->start = (uintptr_t)start;
    return result;
}

static cuw_block describe(cuw_call *call, const cuw_allocation_arguments *request) {
    const cuw_memory *memory = &request->memory;
    const cuw_stack *stack = cuw_call_stack(call);
    int device = 0;
    cuw_device->get_device(&device);
    bool mapped = memory->space == CUW_SPACE_PINNED && memory->cuda_flags & CUW_HOST_MAPPED;
    /* Only the program's own blocks are filled. A library or framework reuses its blocks as pools,
     * so their memory is not fresh when its users get it. */
    bool filled = cuw_options.fill && !request->zero && !memory->registered &&
                  memory->space != CUW_SPACE_MANAGED && stack->origin == CUW_MODULE_PROGRAM;
    return (cuw_block){
        .bytes = request->bytes,
        .row_bytes = request->row_bytes,
        .pool = request->pool || !memory->ordered ? request->pool
                                                  : cuw_device->guard->current_pool(device),
        .label = request->label ? request->label : "",
        .allocated_at = stack,
        .born = request->born,
        .owner = request->owner,
        .device = (int16_t)device,
        .space = (uint8_t)memory->space,
        .origin = memory->registered ? CUW_ORIGIN_REGISTERED
                  : memory->ordered  ? CUW_ORIGIN_ORDERED
                                     : CUW_ORIGIN_PLAIN,
        .flags = (uint8_t)((mapped ? CUW_IS_MAPPED : 0) | (filled ? CUW_HAS_FILL : 0) |
                           (request->kept ? CUW_IS_KEPT : 0)),
        .cuda_flags = (uint8_t)memory->cuda_flags,
        .alignment_log2 =
            (uint8_t)(request->alignment > CUW_ALIGNMENT ? __builtin_ctzl(request->alignment) : 0)};
}

static void leave_unmarked(cuw_block *block) {
    block->flags &= (uint8_t) ~(CUW_HAS_REDZONE | CUW_HAS_FILL);
}

/* Gets the block's memory. If memory is short, this first drains the quarantine, and then tries
 * layouts with less padding. */
static cuw_result obtain(const cuw_allocation_arguments *request, cuw_block *block,
                         cuw_layout most_protective) {
    for (;; most_protective = (cuw_layout)(block->layout - 1)) {
        cuw_layout_plan(block, most_protective);
        cuw_result result = cuw_capacity_run(&(cuw_real_call){acquire, &(attempt){request, block}});
        if (!result)
            break;
        cuw_layout_refund(block);
        if (block->layout == CUW_LAYOUT_BARE ||
            (result != CUW_RESULT_NO_MEMORY && block->layout != CUW_LAYOUT_FENCED))
            return result;
    }
    cuw_attributes attributes = {0};
    /* A plain device block is always on the current device, so only its id is needed. */
    if (block->space == CUW_SPACE_DEVICE && !request->memory.ordered)
        cuw_device->identify(block->start, &attributes.id);
    else
        cuw_device->query(block->start, &attributes);
    cuw_layout_place(block);
    block->id = attributes.id;
    block->context = cuw_device->context();
    if (attributes.space != CUW_SPACE_PAGEABLE &&
        (attributes.device != block->device || attributes.space != block->space)) {
        /* The block came from a pool on another device or in another space. */
        cuw_layout_refund(block);
        leave_unmarked(block);
        block->device = (int16_t)attributes.device;
        block->space = (uint8_t)attributes.space;
    }
    return CUW_RESULT_OK;
}

static cuw_result zero(const cuw_memory *memory, const cuw_block *block) {
    if (block->space == CUW_SPACE_PINNED) {
        memset((void *)block->base, 0, block->bytes);
        return CUW_RESULT_OK;
    }
    cuw_transfer fill = {
        .to = cuw_operand_of(cuw_region_linear(block->base, block->bytes), CUW_SIDE_DEVICE),
        .is_fill = true,
        .async = true,
        .stream = memory->ordered ? memory->stream : CUW_STREAM_PER_THREAD};
    cuw_result result = cuw_device->transfer(&fill);
    return result || memory->ordered ? result : cuw_device->stream_synchronize(fill.stream);
}

/* Other threads must not check the red zones before they are armed. So the block is recorded after
 * the arming, or without CUW_HAS_REDZONE until the arming is queued. */
bool cuw_allocate_record(cuw_block *block, cuw_stream stream) {
    if (!block->root)
        cuw_lookup_retire_overlapping(block->start, block->extent);
    if (!stream) {
        if (cuw_clocks_may_hang() || !cuw_redzone_check(NULL, block, CUW_REDZONE_ARM))
            leave_unmarked(block);
        return cuw_blocks_add(block);
    }
    uint8_t flags = block->flags;
    block->flags &= (uint8_t)~CUW_HAS_REDZONE;
    if (!cuw_blocks_add(block))
        return false;
    block->flags = flags;
    if (cuw_pending_queue(block, CUW_REDZONE_ARM, stream))
        cuw_blocks_set_flags(block, flags & CUW_HAS_REDZONE, 0);
    else
        leave_unmarked(block);
    return true;
}

/* Allocates an empty internal block before the first block of each context. Its red zone guards the
 * front of the program's first block. It also keeps CUDA from unmapping the memory of the dummy
 * allocations with which the backend imitates the wait of a free. */
static void place_sentinel(const cuw_call *call, const cuw_block *first) {
    static _Atomic uint32_t placed[64];
    if (first->space != CUW_SPACE_DEVICE || first->origin != CUW_ORIGIN_PLAIN ||
        !cuw_options.redzone)
        return;
    uint32_t context = cuw_device->context();
    size_t unused;
    if (!context && call->is_api &&
        !cuw_device->memory_info(&unused, &unused)) /* This query creates the context. */
        context = cuw_device->context();
    if (!context || atomic_exchange(&placed[context % CUW_COUNT(placed)], context) == context)
        return;
    cuw_allocation_arguments request = {.memory = {CUW_SPACE_DEVICE}};
    cuw_block sentinel = {.label = "",
                          .allocated_at = first->allocated_at,
                          .device = first->device,
                          .space = CUW_SPACE_DEVICE,
                          .origin = CUW_ORIGIN_INTERNAL};
    if (!obtain(&request, &sentinel, CUW_LAYOUT_PADDED) && sentinel.start)
        cuw_allocate_record(&sentinel, NULL);
}

static void *fail(cuw_call *call, const cuw_allocation_arguments *request, cuw_result result) {
    if (result == CUW_RESULT_NO_MEMORY && request->memory.space == CUW_SPACE_DEVICE &&
        cuw_options.summary)
        cuw_usage_exhausted(request->bytes);
    if (result == CUW_RESULT_NO_MEMORY && call->is_api) {
        call->status = CUW_ERROR_OUT_OF_MEMORY;
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_ALLOCATION_FAILED, .label = request->label,
                                            .size = request->bytes});
    }
    cuw_call_outcome(call, result);
    return NULL;
}

static void give_back(const cuw_memory *memory, cuw_block *block) {
    cuw_layout_refund(block);
    if (block->layout != CUW_LAYOUT_FENCED) {
        cuw_device->release(memory, (void *)block->start);
        return;
    }
    cuw_device->guard->fence_unmap(block->start, block->extent);
    cuw_device->guard->fence_release(block->start, block->extent);
}

static void announce(cuw_call *call, const cuw_block *block, cuw_stream stream) {
    cuw_count(CUW_COUNT_ALLOCATIONS);
    if (block->origin == CUW_ORIGIN_REGISTERED && cuw_heap)
        cuw_heap->mark(block->base);
    bool is_own = block->allocated_at->origin != CUW_MODULE_LIBRARY;
    if (is_own && block->origin != CUW_ORIGIN_REGISTERED && !(block->flags & CUW_HAS_REDZONE) &&
        cuw_options.redzone && !cuw_mode()->sees_every_access)
        cuw_count(CUW_COUNT_UNGUARDED);
    if (is_own && block->space == CUW_SPACE_MANAGED && cuw_options.fill)
        cuw_count(CUW_COUNT_UNFILLED);
    if (is_own && cuw_options.fence && block->layout != CUW_LAYOUT_FENCED &&
        block->space == CUW_SPACE_DEVICE)
        cuw_count(CUW_COUNT_UNFENCED);
    cuw_access access = {CUW_ALLOCATES, .what = "allocation", .stack = block->allocated_at,
                         .stream = stream, .region = cuw_region_linear(block->base, block->bytes)};
    if (stream && cuw_streams_work(stream, &access.epoch))
        cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, block, .access = &access});
    cuw_emit(&(cuw_event){CUW_EVENT_ALLOCATED, call, .block = block});
}

static void *allocate(cuw_call *call, const cuw_allocation_arguments *request) {
    const cuw_memory *memory = &request->memory;
    cuw_stream stream = memory->ordered ? memory->stream : NULL;
    /* A block that is allocated during stream capture belongs to the graph, which allocates it at
     * each launch. */
    bool is_captured = stream && cuw_device->stream_capturing(stream);
    cuw_block block = describe(call, request);
    if (cuw_capacity_refuses(&block))
        return fail(call, request, CUW_RESULT_NO_MEMORY);
    if (memory->registered) /* CUDA cannot pin a protected page. */
        cuw_check_pair_lent(call->name, (uintptr_t)request->host, request->bytes, false, false);
    place_sentinel(call, &block);
    cuw_result result = obtain(request, &block, is_captured ? CUW_LAYOUT_BARE : CUW_LAYOUT_FENCED);
    if (result)
        return fail(call, request, result);
    if (request->zero)
        result = zero(memory, &block);
    bool recorded = !result && !is_captured && cuw_allocate_record(&block, stream);
    /* An unrecorded block can be handed out only if a plain free can release it. */
    if (!result && !recorded && !is_captured && (call->is_api || block.layout == CUW_LAYOUT_FENCED))
        result = CUW_RESULT_NO_MEMORY;
    if (result) {
        give_back(memory, &block);
        return fail(call, request, result);
    }
    if (recorded)
        announce(call, &block, stream);
    else if (!is_captured || cuw_mode()->is_on_gpu) /* The simulator records it at each launch. */
        cuw_count(CUW_COUNT_UNRECORDED);
    if (is_captured)
        cuw_graph_blocks_add(call, block.base, block.bytes);
    return (void *)block.base;
}

void *cuw_check_allocate(cuw_call *call, const cuw_allocation_arguments *request) {
    if (!cuw_size_wrapped(request->bytes))
        return request->bytes || request->memory.registered ? allocate(call, request) : NULL;
    cuw_call_report(call, &(cuw_report){cuw_diagnose_size(request->bytes), .label = request->label,
                                        .size = request->bytes});
    call->result = CUW_RESULT_NO_MEMORY;
    return NULL;
}
