/* Runs the steps of a free: validate the pointer, claim the record, verify the red zones, and then
 * quarantine or release the block. */
#include "ops/memory/free.h"
#include "allocator/check.h"
#include "allocator/layout.h"
#include "allocator/pending.h"
#include "allocator/quarantine.h"
#include "base/assert.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/fault/fault.h"
#include "core/diagnose.h"
#include "core/events.h"
#include "device/guard.h"
#include "ops/lookup.h"
#include "ops/memory/pool.h"
#include "ops/wait.h"
#include "registry/owners.h"
#include "report/summary.h"

static cuw_verdict judge(const cuw_free_arguments *request, cuw_address_info *info) {
    uintptr_t address = (uintptr_t)request->ptr;
    *info = cuw_look_up(address, CUW_ROOT_ONLY | (cuw_process.has_hooks ? 0 : CUW_CONFIRM));
    /* A captured free takes effect only when the graph runs, and a graph's block may reuse the
     * address of a freed block. So such a free cannot be checked here. */
    bool may_belong_to_graph = info->state == CUW_STATE_FREED
                                   ? !cuw_block_owns_addresses(&info->block)
                                   : info->block.flags & CUW_IS_ADOPTED;
    if (request->how == CUW_RELEASE_ASYNC && may_belong_to_graph &&
        cuw_device->stream_capturing(request->stream))
        *info = (cuw_address_info){.unanswered = true};
    cuw_verdict verdict = cuw_diagnose_free(request->how, address, info);
    if (verdict.harm || !request->owner || info->block.owner == request->owner)
        return verdict;
    return (cuw_verdict){CUW_HARMFUL, cuw_owners_name(info->block.owner) ? CUW_CAUSE_FREE_OTHERS
                                                                         : CUW_CAUSE_FREE_UNOWNED};
}

static void report(cuw_call *call, const cuw_free_arguments *request, cuw_cause cause,
                   const cuw_address_info *info) {
    bool about_owners = cause == CUW_CAUSE_FREE_OTHERS || cause == CUW_CAUSE_FREE_UNOWNED;
    cuw_block unknown = {.label = ""};
    cuw_fault_report_unless_explained(
        call, &(cuw_report){cause, .name = about_owners ? cuw_owners_name(request->owner) : NULL,
                            .detail = cuw_owners_name(info->block.owner),
                            .block = info->state != CUW_STATE_UNKNOWN ? &info->block
                                     : about_owners                   ? &unknown
                                                                      : NULL,
                            .address = (uintptr_t)request->ptr});
}

bool cuw_free_is_legal(cuw_call *call, const cuw_free_arguments *request, cuw_address_info *info) {
    cuw_verdict verdict = judge(request, info);
    if (verdict.harm)
        report(call, request, verdict.cause, info);
    return !verdict.harm;
}

static cuw_result carry_out(const cuw_free_arguments *request, cuw_space space, uintptr_t start) {
    if (request->release)
        return request->release(request->arguments, (void *)start);
    cuw_release how = request->how;
    bool pinned = how == CUW_RELEASE_ANY ? space == CUW_SPACE_PINNED
                                         : how == CUW_RELEASE_HOST || how == CUW_RELEASE_UNREGISTER;
    cuw_memory memory = {.space = pinned ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE,
                         .ordered = how == CUW_RELEASE_ASYNC,
                         .registered = how == CUW_RELEASE_UNREGISTER,
                         .stream = request->stream};
    return cuw_device->release(&memory, (void *)start);
}

static void restore(cuw_block *block) {
    block->freed_at = NULL;
    if (block->origin == CUW_ORIGIN_REGISTERED)
        cuw_blocks_add(block);
    else
        cuw_blocks_change(block, CUW_BLOCK_LIVE);
}

/* Verifies the block's red zones, and poisons the block if it is `holdable`. Returns whether the
 * block can be quarantined. It cannot be if waiting for the device has failed, because the real
 * free must then do that wait. */
static bool verify_and_poison(cuw_call *call, cuw_stream stream, cuw_block *block, bool holdable) {
    bool fenced = block->layout == CUW_LAYOUT_FENCED, poisoned;
    bool poisons = holdable && block->flags & CUW_HAS_REDZONE && !fenced;
    cuw_redzone_task task = poisons ? CUW_REDZONE_POISON : CUW_REDZONE_VERIFY;
    if (cuw_options.pinpoint || !stream)
        cuw_pending_wait_for(block);
    if (stream && !fenced) {
        holdable = poisoned = !cuw_device->stream_capturing(stream) &&
                              cuw_pending_queue(block, task, stream) && poisons;
    } else if (block->origin == CUW_ORIGIN_ORDERED ||
               !cuw_waits_like_free(block->context, block->space != CUW_SPACE_DEVICE)) {
        poisoned = cuw_redzone_check(call, block, task) && poisons;
    } else {
        return false;
    }
    if (poisoned)
        cuw_blocks_set_flags(block, CUW_HAS_POISON, 0);
    return holdable;
}

/* Unmaps a fenced block. Its addresses stay reserved during the quarantine, so any use faults. */
static cuw_result free_fenced(cuw_call *call, cuw_stream stream, cuw_block *block) {
    cuw_result result = CUW_RESULT_OK;
    if (!verify_and_poison(call, stream, block, true) && !cuw_process.closing)
        result = cuw_device->synchronize();
    cuw_redzone_barrier();
    cuw_device->guard->fence_unmap(block->start, block->extent);
    block->id = 0;
    cuw_blocks_set_flags(block, 0, CUW_HAS_REDZONE);
    if (cuw_blocks_change(block, CUW_BLOCK_QUARANTINED) && !cuw_quarantine_hold(call, block)) {
        cuw_blocks_change(block, CUW_BLOCK_RELEASED);
        cuw_device->guard->fence_release(block->start, block->extent);
    }
    return result;
}

static void announce(cuw_call *call, cuw_stream stream, const cuw_block *block) {
    cuw_access access = {CUW_FREES, .what = stream ? "free" : "cudaFree, which does not wait here,",
                         .stack = block->freed_at, .stream = stream,
                         .region = cuw_region_linear(block->base, block->bytes)};
    if (stream ? cuw_streams_work(stream, &access.epoch) : block->origin == CUW_ORIGIN_ORDERED)
        cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, block, .access = &access});
    cuw_emit(&(cuw_event){CUW_EVENT_FREEING, call, .block = block});
}

/* Frees a block that the registry holds. The record must give up the address before the real free,
 * because CUDA may hand that address to another thread at once. */
static cuw_result free_recorded(cuw_call *call, const cuw_free_arguments *request,
                                cuw_block *block) {
    CUW_ASSERT(block->state == CUW_BLOCK_FREEING);
    cuw_stream stream = request->how == CUW_RELEASE_ASYNC ? request->stream : NULL;
    cuw_layout_refund(block);
    announce(call, stream, block);
    cuw_pools_arena_freed(block);
    if (block->layout == CUW_LAYOUT_FENCED)
        return free_fenced(call, stream, block);
    bool holdable = cuw_quarantine_fits(block) && (block->origin == CUW_ORIGIN_ORDERED || !stream);
    if (block->origin != CUW_ORIGIN_REGISTERED && !cuw_process.closing &&
        verify_and_poison(call, stream, block, holdable) &&
        cuw_blocks_change(block, CUW_BLOCK_QUARANTINED) && cuw_quarantine_hold(call, block))
        return CUW_RESULT_OK;
    cuw_blocks_change(block, CUW_BLOCK_RELEASED);
    cuw_redzone_barrier();
    cuw_result result = carry_out(request, (cuw_space)block->space, block->start);
    /* If CUDA is unloading or the context has crashed, the block still counts as freed. */
    if (result && result != CUW_RESULT_UNLOADING && !cuw_result_is_fault(result))
        restore(block);
    return result;
}

/* Validates the free and marks the record as being freed. If two threads free the same block, only
 * one succeeds, and the other sees a double free. */
static cuw_verdict claim(cuw_call *call, const cuw_free_arguments *request,
                         cuw_address_info *info) {
    for (;;) {
        cuw_verdict verdict = judge(request, info);
        if (verdict.harm || info->state != CUW_STATE_LIVE)
            return verdict;
        info->block.freed_at = cuw_call_stack(call);
        if (cuw_blocks_change(&info->block, CUW_BLOCK_FREEING))
            return verdict;
    }
}

void cuw_check_free(cuw_call *call, const cuw_free_arguments *request) {
    cuw_address_info info = {0};
    cuw_verdict verdict = request->ptr ? claim(call, request, &info) : (cuw_verdict){0};
    cuw_result result = CUW_RESULT_INVALID_VALUE;
    if (!verdict.harm && info.state == CUW_STATE_LIVE)
        result = free_recorded(call, request, &info.block);
    else if (verdict.harm != CUW_HARMFUL && (!request->owner || !verdict.harm))
        result = carry_out(request, cuw_address_space(&info), (uintptr_t)request->ptr);
    if (verdict.harm && (result == CUW_RESULT_INVALID_VALUE || result == CUW_RESULT_NOT_REGISTERED))
        report(call, request, verdict.cause, &info);
    bool may_have_waited =
        request->how != CUW_RELEASE_ASYNC &&
        (info.state == CUW_STATE_FOREIGN || info.block.origin == CUW_ORIGIN_REGISTERED);
    if (!result && may_have_waited)
        cuw_waits_note(call, &(cuw_wait){.every_device = true}, false);
    if (request->ptr)
        cuw_count(result || info.state == CUW_STATE_LIVE ? CUW_COUNT_FREES
                                                         : CUW_COUNT_FOREIGN_FREES);
    cuw_emit(&(cuw_event){CUW_EVENT_FREED, .call = call});
    /* A destructor that runs after our runtime has unloaded is no fault of the program's. */
    cuw_call_outcome(call, result == CUW_RESULT_UNLOADING && call->is_api ? CUW_RESULT_OK : result);
}

void cuw_free_after_shutdown(cuw_call *call, void *ptr) {
    cuw_block block;
    if (cuw_blocks_containing((uintptr_t)ptr, &block) && block.base == (uintptr_t)ptr &&
        block.state == CUW_BLOCK_LIVE)
        cuw_blocks_change(&block, CUW_BLOCK_RELEASED);
    call->status = CUW_OK;
}
