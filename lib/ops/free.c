#include "ops/free.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/race/watch.h"
#include "checkers/redzone/burst.h"
#include "checkers/redzone/layout.h"
#include "checkers/redzone/pending.h"
#include "checkers/usage/usage.h"
#include "ops/pool.h"
#include "ops/wait.h"
#include "runtime/lifecycle.h"

#include "checkers/redzone/quarantine.h"
#include "ops/owner.h"
#include "report/prose.h"
#include "report/summary.h"

static cuw_verdict judge(cuw_call *call, const cuw_free_arguments *disposal,
                         cuw_address_info *place, cuw_report *report) {
    uintptr_t address = (uintptr_t)disposal->ptr;
    *place = cuw_address_find_root(address, !cuw_process_sees_all);
    bool in_capture = disposal->how == CUW_RELEASE_ASYNC && place->state == CUW_STATE_FREED &&
                      place->block.state == CUW_BLOCK_RELEASED &&
                      cuw_device->stream_capturing(disposal->stream);
    if (in_capture) /* a graph's block has taken the address */
        *place = (cuw_address_info){.unanswered = true};
    cuw_verdict verdict = cuw_diagnose_release(call->name, disposal->how, address, place, report);
    if (verdict != CUW_FINE || !disposal->owner || place->block.owner == disposal->owner)
        return verdict;
    cuw_report_init(report, CUW_KIND_WRONG_OWNER, "%s frees %s, which belongs to %s",
                    cuw_owners_name(disposal->owner).text, cuw_describe_name(&place->block).text,
                    cuw_owners_name(place->block.owner).text);
    cuw_describe_block(report, &place->block);
    return CUW_HARMFUL;
}

bool cuw_release_is_legal(cuw_call *call, const cuw_free_arguments *disposal,
                          cuw_address_info *place) {
    cuw_report report;
    if (judge(call, disposal, place, &report) == CUW_FINE)
        return true;
    cuw_call_report(call, &report);
    return false;
}

static cuw_result carry_out(const cuw_free_arguments *disposal, cuw_space space, uintptr_t start) {
    if (disposal->release)
        return disposal->release(disposal->arguments, (void *)start);
    cuw_release how = disposal->how;
    bool pinned = how == CUW_RELEASE_ANY ? space == CUW_SPACE_PINNED
                                         : how == CUW_RELEASE_HOST || how == CUW_RELEASE_UNREGISTER;
    cuw_memory memory = {.space = pinned ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE,
                         .ordered = how == CUW_RELEASE_ASYNC,
                         .registered = how == CUW_RELEASE_UNREGISTER,
                         .stream = disposal->stream};
    return cuw_device->release(&memory, (void *)start);
}

/* Moves the record from one state to another, with what the copy says of its free. False if
 * another thread was first. */
static bool change(cuw_block *copy, cuw_block_state from, cuw_block_state to) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_again(copy);
    bool found = block && block->state == from;
    if (found) {
        block->freed_at = to == CUW_BLOCK_LIVE ? NULL : copy->freed_at;
        block->id = copy->id;
        block->poisoned = copy->poisoned && to == CUW_BLOCK_QUARANTINED;
        block->guarded &= to != CUW_BLOCK_LIVE;
        block->charge = 0;
        copy->busy = block->busy;
        copy->state = (uint8_t)to;
        if (block->registered && to == CUW_BLOCK_RELEASED)
            cuw_blocks_remove(block); /* the memory is the program's again */
        else
            cuw_blocks_set_state(block, to);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return found;
}

static void restore(cuw_block *block) {
    if (!block->registered) {
        change(block, CUW_BLOCK_RELEASED, CUW_BLOCK_LIVE);
        return;
    }
    block->freed_at = NULL;
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_blocks_add(block);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

typedef enum { TO_FREE, TO_HOLD, TAKEN_OVER } fate;

/* Checks the block's zones and, if it is to be held, poisons it. It cannot be held if the device
 * could not be waited for, as the real free will do. */
static fate retire(cuw_call *call, const cuw_free_arguments *disposal, cuw_block *block,
                   bool holdable) {
    bool poison = holdable && block->guarded && !block->fenced;
    cuw_zones_task task = poison ? CUW_ZONES_POISON : CUW_ZONES_VERIFY;
    bool in_stream = disposal->how == CUW_RELEASE_ASYNC;
    if (cuw_options.pinpoint || !in_stream)
        cuw_patrol_wait_for(block);
    if (in_stream && !block->fenced)
        return !cuw_device->stream_capturing(disposal->stream) &&
                       cuw_queue_check(block, task, disposal->stream) && (block->poisoned = poison)
                   ? TO_HOLD
                   : TO_FREE;
    if (!block->ordered &&
        (block->space == CUW_SPACE_DEVICE ? cuw_waits_like_free(block->context)
                                          : cuw_waits_like_free_everywhere(block->context)))
        return TO_FREE;
    if (poison && cuw_burst_take(call, block))
        return TAKEN_OVER;
    block->poisoned = cuw_patrol_now(call, block, task) && poison;
    return holdable ? TO_HOLD : TO_FREE;
}

/* Its addresses stay reserved while it is held, so that the hardware stops any use. */
static cuw_result release_fenced(cuw_call *call, const cuw_free_arguments *disposal,
                                 cuw_block *block) {
    cuw_result result = CUW_RESULT_OK;
    if (retire(call, disposal, block, true) == TO_FREE && !cuw_process_closing())
        result = cuw_device->synchronize();
    cuw_device->fence_unmap(block->start, block->extent);
    block->id = 0;
    block->guarded = false;
    change(block, CUW_BLOCK_QUARANTINED, CUW_BLOCK_QUARANTINED);
    cuw_quarantine_hold(call, block);
    return result;
}

/* The record is held by now. It must stop claiming the address before CUDA can hand that out. */
static cuw_result release_ours(cuw_call *call, const cuw_free_arguments *disposal,
                               cuw_block *block) {
    cuw_pools_arena_freed(call, block);
    cuw_layout_refund(block);
    bool in_stream = disposal->how == CUW_RELEASE_ASYNC;
    if (in_stream || block->ordered)
        cuw_races_note_lifetime(block, true, in_stream ? disposal->stream : NULL, block->freed_at);
    if (block->space == CUW_SPACE_PINNED)
        cuw_watch_lift(block->start, block->extent);
    if (block->fenced)
        return release_fenced(call, disposal, block);
    bool holdable = cuw_quarantine_fits(block) && (block->ordered || !in_stream);
    fate next = block->registered || cuw_process_closing()
                    ? TO_FREE
                    : retire(call, disposal, block, holdable);
    if (next == TAKEN_OVER ||
        (next == TO_HOLD && change(block, CUW_BLOCK_QUARANTINED, CUW_BLOCK_QUARANTINED) &&
         cuw_quarantine_hold(call, block)))
        return CUW_RESULT_OK;
    change(block, CUW_BLOCK_QUARANTINED, CUW_BLOCK_RELEASED);
    cuw_lock(CUW_LOCK_GUARD); /* a sweep may still be reading it */
    cuw_unlock(CUW_LOCK_GUARD);
    cuw_result result = carry_out(disposal, (cuw_space)block->space, block->start);
    /* When CUDA itself is past helping, the program has still done its part. */
    if (result && result != CUW_RESULT_UNLOADING && !cuw_result_is_fault(result))
        restore(block);
    return result;
}

void cuw_check_free(cuw_call *call, const cuw_free_arguments *disposal) {
    cuw_address_info place = {0};
    cuw_report report;
    cuw_verdict verdict = CUW_FINE;
    while (disposal->ptr) {
        verdict = judge(call, disposal, &place, &report);
        if (verdict != CUW_FINE || place.state != CUW_STATE_LIVE)
            break;
        place.block.freed_at = cuw_call_stack(call);
        if (change(&place.block, CUW_BLOCK_LIVE, CUW_BLOCK_QUARANTINED))
            break;
    }
    cuw_result result = CUW_RESULT_INVALID_VALUE;
    if (verdict == CUW_FINE && place.state == CUW_STATE_LIVE)
        result = release_ours(call, disposal, &place.block);
    else if (verdict != CUW_HARMFUL && (!disposal->owner || verdict == CUW_FINE))
        result = carry_out(disposal, cuw_address_space(&place), (uintptr_t)disposal->ptr);
    if (verdict != CUW_FINE &&
        (result == CUW_RESULT_INVALID_VALUE || result == CUW_RESULT_NOT_REGISTERED))
        cuw_call_report(call, &report);
    bool may_have_waited = disposal->how != CUW_RELEASE_ASYNC &&
                           (place.state == CUW_STATE_FOREIGN || place.block.registered);
    if (!result && may_have_waited)
        cuw_waits_note(call, &(cuw_wait){.every_device = true}, false);
    if (disposal->ptr)
        cuw_count(result || place.state == CUW_STATE_LIVE ? CUW_COUNT_FREES
                                                          : CUW_COUNT_FOREIGN_FREES);
    cuw_usage_changed(call);
    /* A destructor that runs after our runtime has unloaded is no fault of the program's. */
    cuw_call_outcome(call, result == CUW_RESULT_UNLOADING && call->is_api ? CUW_RESULT_OK : result);
}

void cuw_release_on_paper(cuw_call *call, void *ptr) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_holding((uintptr_t)ptr);
    if (block && block->base == (uintptr_t)ptr && block->state == CUW_BLOCK_LIVE)
        cuw_blocks_set_state(block, CUW_BLOCK_RELEASED);
    cuw_unlock(CUW_LOCK_REGISTRY);
    call->status = CUW_OK;
}
