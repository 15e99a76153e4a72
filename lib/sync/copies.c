#include "sync/copies.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/uninit/uninit.h"
#include "sync/streams.h"

#include "checkers/uninit/scan.h"
#include "ops/wait.h"

static cuw_space space_of(const cuw_pending_copy *flight, int end) {
    const cuw_operand *stated = end ? &flight->transfer->from : &flight->transfer->to;
    const cuw_address_info *place = &flight->places[end];
    bool elsewhere = stated->opaque || (place->state == CUW_STATE_UNKNOWN &&
                                        (stated->side == CUW_SIDE_DEVICE || place->unanswered ||
                                         (place->probed && !place->readable)));
    return elsewhere ? CUW_SPACE_DEVICE : cuw_address_space(place);
}

static const cuw_region *region_of(const cuw_pending_copy *flight, int end) {
    return end ? &flight->transfer->from.region : &flight->transfer->to.region;
}

static bool on_host(cuw_space space) {
    return space == CUW_SPACE_PAGEABLE || space == CUW_SPACE_PINNED;
}

static void classify(cuw_pending_copy *flight) {
    const cuw_transfer *transfer = flight->transfer;
    cuw_space to = space_of(flight, 0),
              from = transfer->is_fill ? CUW_SPACE_DEVICE : space_of(flight, 1);
    bool managed = to == CUW_SPACE_MANAGED || from == CUW_SPACE_MANAGED;
    flight->returns = CUW_RETURNS_AT_ONCE;
    if (transfer->async) {
        if (to == CUW_SPACE_PAGEABLE || (on_host(to) && on_host(from)))
            flight->returns = CUW_RETURNS_PERHAPS_WHEN_DONE;
    } else if (on_host(to) || from == CUW_SPACE_PINNED) {
        flight->returns = CUW_RETURNS_WHEN_DONE;
    } else if (managed) {
        flight->returns = CUW_RETURNS_PERHAPS_WHEN_DONE;
    } else if (from == CUW_SPACE_PAGEABLE) {
        flight->returns = CUW_RETURNS_WHEN_STAGED;
    }
}

/* A blocking copy between two devices is ordered with all the work of both. */
static bool joins_devices(const cuw_pending_copy *flight) {
    return !flight->transfer->async && !flight->transfer->is_fill &&
           space_of(flight, 0) == CUW_SPACE_DEVICE && space_of(flight, 1) == CUW_SPACE_DEVICE &&
           flight->places[0].block.device != flight->places[1].block.device;
}

/* A call that waits takes its place in the stream before it starts, so that it does not seem to
 * wait for what other threads enqueue meanwhile. */
void cuw_copies_begin(cuw_pending_copy *flight, const cuw_transfer *transfer,
                      const cuw_address_info *places) {
    flight->transfer = transfer;
    flight->places = places;
    flight->captured = !cuw_streams_queue(transfer->stream, &flight->queue);
    classify(flight);
    if (joins_devices(flight))
        cuw_streams_unseen(transfer->stream, CUW_AFTER_ALL);
    flight->paused.to = 0;
    for (int end = 0; end < 2 - transfer->is_fill; end++) /* the driver may copy with the CPU */
        if (space_of(flight, end) == CUW_SPACE_PINNED && !flight->captured)
            cuw_watch_pause(region_of(flight, end), end ? &flight->paused : NULL);
    if (flight->captured || flight->returns == CUW_RETURNS_AT_ONCE)
        return;
    cuw_lock(CUW_LOCK_ORDER);
    flight->epoch = cuw_clocks_enqueue(&flight->queue);
    cuw_clocks_read(flight->epoch, &flight->waited_for);
    if (flight->returns == CUW_RETURNS_WHEN_STAGED)
        flight->epoch = cuw_clocks_enqueue(&flight->queue);
    cuw_unlock(CUW_LOCK_ORDER);
}

static void note_download(cuw_call *call, const cuw_pending_copy *flight) {
    const cuw_address_info *to = &flight->places[0], *from = &flight->places[1];
    if (flight->transfer->is_fill || from->state != CUW_STATE_LIVE)
        return;
    if (from->block.may_hold_mark && to->state == CUW_STATE_LIVE)
        cuw_unwritten_may_hold(&to->block);
    bool ended = flight->returns >= CUW_RETURNS_PERHAPS_WHEN_DONE && !flight->transfer->batched;
    if (space_of(flight, 1) != CUW_SPACE_DEVICE || !on_host(space_of(flight, 0)) ||
        !(from->block.filled || cuw_options.warn_nan) || (!ended && to->state != CUW_STATE_LIVE) ||
        flight->transfer->to.region.width < CUW_UNWRITTEN_RUN)
        return;
    cuw_downloads_add(&(cuw_download){flight->transfer->to.region, flight->transfer->from.region,
                                      from->block, to->block, cuw_call_stack(call), flight->epoch},
                      ended);
}

static void note_access(cuw_call *call, const cuw_pending_copy *flight, int end) {
    static const char *const names[2][2] = {{"copy", "upload"}, {"download", "copy"}};
    const cuw_transfer *transfer = flight->transfer;
    const cuw_address_info *place = &flight->places[end];
    if (place->state == CUW_STATE_UNKNOWN)
        return;
    bool to_host = on_host(space_of(flight, 0)),
         waits = flight->returns >= CUW_RETURNS_PERHAPS_WHEN_DONE;
    /* Unless it has ended, only a block that we know will still be there later. */
    bool readable_later = to_host && region_of(flight, 0)->rows == 1 &&
                          (waits || flight->places[0].state == CUW_STATE_LIVE);
    cuw_access access = {.does = end ? CUW_READS : CUW_WRITES,
                         .seems_to_end = !transfer->async && !waits,
                         .what = transfer->is_fill ? "fill"
                                                   : names[to_host][on_host(space_of(flight, 1))],
                         .stack = cuw_call_stack(call),
                         .stream = transfer->stream,
                         .epoch = flight->epoch,
                         .region = *region_of(flight, end),
                         .into = end && readable_later ? region_of(flight, 0)->start : 0};
    cuw_races_note(&place->block, &access);
    if (end && flight->paused.to && cuw_watch_resume(&flight->paused))
        return;
    if (place->state == CUW_STATE_LIVE && place->block.space == CUW_SPACE_PINNED && !waits &&
        !transfer->batched)
        cuw_watch_begin(&place->block, &access);
}

void cuw_copies_end(cuw_call *call, cuw_pending_copy *flight) {
    if (flight->captured)
        return;
    if (flight->returns == CUW_RETURNS_AT_ONCE) {
        cuw_lock(CUW_LOCK_ORDER);
        flight->epoch = cuw_clocks_enqueue(&flight->queue);
        cuw_unlock(CUW_LOCK_ORDER);
    }
    for (int end = 0; end < 2 - flight->transfer->is_fill && cuw_races_enabled(); end++)
        note_access(call, flight, end);
    note_download(call, flight);
    if (joins_devices(flight))
        cuw_streams_unseen(flight->transfer->stream, CUW_TELLS_HOST);
    if (flight->returns != CUW_RETURNS_AT_ONCE)
        cuw_waits_ended(call, &flight->waited_for,
                        flight->returns != CUW_RETURNS_PERHAPS_WHEN_DONE);
}
