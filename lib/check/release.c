#include "check/release.h"
#include "base/locks.h"

#include "check/describe.h"
#include "check/owners.h"
#include "check/quarantine.h"
#include "report/summary.h"

static cuw_verdict judge(cuw_call *call, const cuw_disposal *disposal, cuw_place *place,
                         cuw_report *report) {
    uintptr_t address = (uintptr_t)disposal->ptr;
    *place = cuw_place_find(address, true);
    bool in_capture = disposal->how == CUW_RELEASE_ASYNC && place->state == CUW_STATE_FREED &&
                      place->block.state == CUW_BLOCK_GONE &&
                      cuw_device->stream_capturing(disposal->stream);
    if (in_capture) /* a graph's block has taken the address */
        *place = (cuw_place){.unanswered = true};
    cuw_verdict verdict = cuw_diagnose_release(call->name, disposal->how, address, place, report);
    if (verdict != CUW_FINE || !disposal->owner || place->block.owner == disposal->owner)
        return verdict;
    cuw_report_init(report, CUW_KIND_WRONG_OWNER, "%s frees %s, which belongs to %s",
                    cuw_owners_name(disposal->owner).text, cuw_describe_name(&place->block).text,
                    cuw_owners_name(place->block.owner).text);
    cuw_describe_block(report, &place->block);
    return CUW_HARMFUL;
}

static cuw_result carry_out(const cuw_disposal *disposal, cuw_space space, uintptr_t start) {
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

/* Moves the record from one state to another. False if another thread was first. */
static bool change(cuw_block *copy, cuw_block_state from, cuw_block_state to) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_again(copy);
    bool found = block && block->state == from;
    if (found) {
        block->freed_at = to == CUW_BLOCK_LIVE ? NULL : copy->freed_at;
        copy->state = (uint8_t)to;
        if (block->registered && to == CUW_BLOCK_GONE)
            cuw_blocks_remove(block); /* the memory is the program's again */
        else
            cuw_blocks_set_state(block, to);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return found;
}

static void restore(cuw_block *block) {
    if (!block->registered) {
        change(block, CUW_BLOCK_GONE, CUW_BLOCK_LIVE);
        return;
    }
    block->freed_at = NULL;
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_blocks_add(block);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

/* The record is held by now. It must stop claiming the address before CUDA can hand that out. */
static cuw_result release_ours(const cuw_disposal *disposal, cuw_block *block) {
    if (disposal->how != CUW_RELEASE_ASYNC && cuw_quarantine_hold(block))
        return CUW_RESULT_OK;
    change(block, CUW_BLOCK_HELD, CUW_BLOCK_GONE);
    cuw_result result = carry_out(disposal, (cuw_space)block->space, block->start);
    /* When CUDA itself is past helping, the program has still done its part. */
    if (result && result != CUW_RESULT_UNLOADING && !cuw_result_is_fault(result))
        restore(block);
    return result;
}

void cuw_check_release(cuw_call *call, const cuw_disposal *disposal) {
    cuw_place place = {0};
    cuw_report report;
    cuw_verdict verdict = CUW_FINE;
    while (disposal->ptr) {
        verdict = judge(call, disposal, &place, &report);
        if (verdict != CUW_FINE || place.state != CUW_STATE_LIVE)
            break;
        place.block.freed_at = cuw_call_stack(call);
        if (change(&place.block, CUW_BLOCK_LIVE, CUW_BLOCK_HELD))
            break;
    }
    cuw_result result = CUW_RESULT_INVALID_VALUE;
    if (verdict == CUW_FINE && place.state == CUW_STATE_LIVE)
        result = release_ours(disposal, &place.block);
    else if (verdict != CUW_HARMFUL && (!disposal->owner || verdict == CUW_FINE))
        result = carry_out(disposal, cuw_place_space(&place), (uintptr_t)disposal->ptr);
    if (verdict != CUW_FINE &&
        (result == CUW_RESULT_INVALID_VALUE || result == CUW_RESULT_NOT_REGISTERED))
        cuw_call_report(call, &report);
    if (disposal->ptr)
        cuw_count(result || place.state == CUW_STATE_LIVE ? CUW_COUNT_FREES
                                                          : CUW_COUNT_FOREIGN_FREES);
    /* A destructor that runs after our runtime has unloaded is no fault of the program's. */
    cuw_call_outcome(call, result == CUW_RESULT_UNLOADING && call->is_api ? CUW_RESULT_OK : result);
}

static cuw_result move_contents(void *to, const cuw_block *from, size_t bytes) {
    cuw_transfer copy = {.to = cuw_end_of(cuw_region_linear((uintptr_t)to, bytes), CUW_SIDE_ANY),
                         .from = cuw_end_of(cuw_region_linear(from->base, bytes), CUW_SIDE_ANY),
                         .stream = CUW_STREAM_LEGACY};
    cuw_result result =
        cuw_device->wait_like_free(from->context ? from->context : cuw_device->context());
    result = result ? result : cuw_device->transfer(&copy);
    return result ? result : cuw_device->stream_synchronize(CUW_STREAM_LEGACY);
}

/* Allocates on the old block's device, whichever is current. */
static void *allocate_beside(cuw_call *call, const cuw_request *request, int device) {
    int current = device;
    if (request->memory.space == CUW_SPACE_DEVICE)
        cuw_device->get_device(&current);
    if (current != device && !cuw_call_outcome(call, cuw_device->set_device(device)))
        return NULL;
    void *ptr = cuw_check_allocate(call, request);
    if (current != device)
        cuw_device->set_device(current);
    return ptr;
}

void *cuw_check_reallocate(cuw_call *call, void *ptr, const cuw_request *wish) {
    cuw_request request = *wish;
    cuw_disposal disposal = {.ptr = ptr, .how = CUW_RELEASE_ANY};
    cuw_place place;
    cuw_report report;
    if (judge(call, &disposal, &place, &report) != CUW_FINE) {
        cuw_call_report(call, &report);
        return ptr;
    }
    const cuw_block *old = &place.block;
    if (place.state == CUW_STATE_UNKNOWN || !old->bytes) {
        cuw_call_reject(call, CUW_KIND_CUDA_ERROR, "CUDA does not give the size of %p", ptr);
        return ptr;
    }
    request.memory = (cuw_memory){.space = (cuw_space)old->space, .cuda_flags = old->cuda_flags};
    request.alignment = (size_t)1 << old->alignment_log2;
    request.label = *old->label ? old->label : wish->label;
    request.born = old->born;
    request.owner = old->owner;
    request.kept = old->kept;
    void *moved = allocate_beside(call, &request, old->device);
    if (moved &&
        !cuw_call_outcome(call, move_contents(moved, old, cuw_min(wish->bytes, old->bytes))))
        disposal.ptr = moved;
    else if (call->status)
        return ptr;
    cuw_check_release(call, &disposal);
    return disposal.ptr == ptr ? moved : ptr;
}
