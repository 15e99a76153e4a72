/* Enters copies and fills into the vector clocks, according to when their calls return. */
#include "sync/copies.h"
#include "base/locks.h"
#include "sync/streams.h"

static uintptr_t allocation_at(const cuw_operand *end, const cuw_attributes *memory) {
    return end->opaque || memory->space == CUW_SPACE_PAGEABLE ? 0 : end->region.start;
}

/* A blocking call gets its epoch before it starts, so that it does not seem to wait for work that
 * other threads enqueue in the meantime. */
void cuw_copies_begin(cuw_pending_copy *copy, const cuw_transfer *transfer,
                      const cuw_attributes *to, const cuw_attributes *from) {
    copy->transfer = transfer;
    copy->to = to->space;
    copy->from = from->space;
    copy->captured = !cuw_streams_queue(transfer->stream, &copy->queue);
    copy->returns = cuw_transfer_returns(transfer, to->space, from->space);
    if (!transfer->async && copy->returns < CUW_RETURNS_PERHAPS_WHEN_DONE &&
        cuw_device->syncs_memops(allocation_at(&transfer->to, to),
                                 allocation_at(&transfer->from, from)))
        copy->returns = CUW_RETURNS_PERHAPS_WHEN_DONE;
    copy->joins_devices = cuw_transfer_joins_devices(transfer, to, from);
    if (copy->joins_devices)
        cuw_streams_note_untracked_order(transfer->stream, CUW_AFTER_ALL);
    if (copy->captured || copy->returns == CUW_RETURNS_AT_ONCE)
        return;
    cuw_lock(CUW_LOCK_ORDER);
    copy->epoch = cuw_clocks_enqueue(&copy->queue);
    cuw_clocks_read(copy->epoch, &copy->waited_for);
    if (copy->returns == CUW_RETURNS_WHEN_STAGED)
        copy->epoch = cuw_clocks_enqueue(&copy->queue);
    cuw_unlock(CUW_LOCK_ORDER);
}

void cuw_copies_enqueued(cuw_pending_copy *copy) {
    if (copy->returns != CUW_RETURNS_AT_ONCE)
        return;
    cuw_lock(CUW_LOCK_ORDER);
    copy->epoch = cuw_clocks_enqueue(&copy->queue);
    cuw_unlock(CUW_LOCK_ORDER);
}
