/* The stale-copy checker's event handler. It applies copies to the pairs in the order of the
 * program's calls. */
#include "checkers/stale/stale.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "checkers/checkers.h"
#include "core/raise.h"
#include "report/summary.h"

void cuw_stale_report(cuw_cause cause, const cuw_stale_use *found, const cuw_access *use) {
    if (found->address)
        cuw_raise(&(cuw_report){cause, .name = use->what, .stack = use->stack,
                                .block = &found->block, .address = found->address,
                                .race = {&found->newer, use}});
}

/* Tells whether the transfer copies bytes of the pair to the same offsets of its other side. */
static bool joins_sides(const cuw_pair *pair, const cuw_operand *host, const cuw_operand *device) {
    const cuw_region *a = &host->region, *b = &device->region;
    return pair->device && !host->opaque && !device->opaque &&
           a->start - pair->host == b->start - pair->device &&
           (a->rows == 1 || a->pitch == b->pitch) && (a->layers == 1 || a->slice == b->slice);
}

static void each_row(cuw_pair *pair, const cuw_region *host, cuw_piece_function *visit,
                     cuw_stale_use *found) {
    for (size_t row = 0; row < host->rows * host->layers; row++)
        CUW_EACH_PIECE (piece, pair, pair->host, cuw_region_row(host, row), host->width)
            visit(&piece, found);
}

/* Opens the parts that a copy uses, and counts the call in or out, because the driver may copy with
 * the CPU. */
static void count_call(const cuw_transfer *transfer, const cuw_access *copy, int change) {
    for (int i = 0; i <= !transfer->is_fill; i++) {
        const cuw_region *end = i ? &transfer->from.region : &transfer->to.region;
        CUW_EACH_PAIR (pair)
            CUW_EACH_PIECE (piece, pair, pair->host, end->start, cuw_region_span(end)) {
                cuw_pair_open(&piece, copy);
                piece.part->calls += piece.part->calls + change >= 0 ? change : 0;
            }
    }
}

static void begin_copy(cuw_call *call, const cuw_transfer *transfer) {
    cuw_access copy = {CUW_READS, .what = "copy", .stack = cuw_call_stack(call)};
    cuw_stale_use uploaded = {0}, downloaded = {0};
    bool runs = !transfer->is_fill && !cuw_device->stream_capturing(transfer->stream);
    cuw_stale_find_agreement();
    cuw_lock(CUW_LOCK_WATCH);
    count_call(transfer, &copy, 1);
    CUW_EACH_PAIR (pair)
        if (runs && joins_sides(pair, &transfer->from, &transfer->to))
            each_row(pair, &transfer->from.region, cuw_pair_find_written, &uploaded);
        else if (runs && joins_sides(pair, &transfer->to, &transfer->from))
            each_row(pair, &transfer->to.region, cuw_pair_find_changed, &downloaded);
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_stale_report(CUW_CAUSE_STALE_UPLOAD, &uploaded, &copy);
    cuw_stale_report(CUW_CAUSE_STALE_DOWNLOAD, &downloaded, &copy);
}

static void make_equal(const cuw_pair_piece *piece, cuw_stale_use *unused) {
    (void)unused;
    size_t bytes = piece->to - piece->from;
    cuw_pair_accept(piece);
    cuw_pair_set_newer(piece, false);
    if (piece->from % piece->pair->part_bytes == 0 &&
        (bytes == piece->pair->part_bytes || piece->to == piece->pair->bytes))
        piece->part->is_unrelated = false;
}

/* Notes an unfinished transfer. A part can track only one stream's transfers at a time. */
static void await_transfer(const cuw_pair_piece *piece, cuw_epoch epoch, bool writes) {
    cuw_pair_part *part = piece->part;
    if (part->transfer.tick && part->transfer.slot != epoch.slot)
        cuw_pair_stop_checking(piece);
    part->transfer = epoch;
    if (writes) {
        part->arrives = part->arrives_end ? cuw_min(part->arrives, piece->from) : piece->from;
        part->arrives_end = cuw_max(part->arrives_end, piece->to);
    }
}

static void note_copy(cuw_pair *pair, const cuw_pending_copy *copy, const cuw_access *access) {
    const cuw_transfer *transfer = copy->transfer;
    const cuw_region *to = &transfer->to.region, *from = &transfer->from.region;
    size_t to_span = cuw_region_span(to), from_span = transfer->is_fill ? 0 : cuw_region_span(from);
    bool is_upload = from_span && joins_sides(pair, &transfer->from, &transfer->to),
         is_download = from_span && joins_sides(pair, &transfer->to, &transfer->from),
         has_ended = !transfer->batched &&
                     (copy->returns == CUW_RETURNS_WHEN_DONE || copy->to == CUW_SPACE_PAGEABLE ||
                      copy->from == CUW_SPACE_PAGEABLE);
    CUW_EACH_PIECE (piece, pair, is_upload ? 0 : pair->device, to->start, to_span)
        cuw_pair_make_unrelated(&piece);
    CUW_EACH_PIECE (piece, pair, pair->host, to->start, to_span) {
        if (!is_download && !piece.part->is_written_by_host)
            piece.part->opened_by = *access;
        /* One host array may be the buffer for several device arrays. */
        if (!is_download && (!has_ended || (from_span && copy->from == CUW_SPACE_DEVICE)))
            cuw_pair_make_unrelated(&piece);
        piece.part->is_in_doubt |= !is_download && piece.part->has_newer;
        if (!is_download)
            cuw_pair_set_newer(&piece, false);
        if (!has_ended)
            await_transfer(&piece, copy->epoch, true);
    }
    CUW_EACH_PIECE (piece, pair, has_ended ? 0 : pair->host, from->start, from_span)
        await_transfer(&piece, copy->epoch, false);
    if (is_upload || is_download)
        each_row(pair, is_upload ? from : to, make_equal, NULL);
    CUW_EACH_PIECE (piece, pair, pair->host, to->start, to_span)
        cuw_pair_settle(&piece);
    CUW_EACH_PIECE (piece, pair, pair->host, from->start, from_span)
        cuw_pair_settle(&piece);
}

static void end_copy(const cuw_event *event) {
    cuw_access copy = {CUW_WRITES, .what = "copy", .stack = cuw_call_stack(event->call)};
    cuw_lock(CUW_LOCK_WATCH);
    if (event->type == CUW_EVENT_COPY_RETURNED)
        count_call(event->transfer, &copy, -1);
    else
        CUW_EACH_PAIR (pair)
            note_copy(pair, event->copy.pending, &copy);
    cuw_unlock(CUW_LOCK_WATCH);
}

static void settle_transfers(void) {
    cuw_lock(CUW_LOCK_ORDER);
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair)
        CUW_EACH_PIECE (piece, pair, pair->host, 0, SIZE_MAX) {
            cuw_pair_part *part = piece.part;
            if (!part->transfer.tick || !cuw_clocks_done(part->transfer, true))
                continue;
            cuw_pair_piece arrived = {pair, part, part->arrives, part->arrives_end};
            part->transfer = (cuw_epoch){0};
            part->arrives = part->arrives_end = 0;
            cuw_pair_accept(&arrived);
            cuw_pair_settle(&piece);
        }
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_unlock(CUW_LOCK_ORDER);
}

/* Watching costs about as much as copying the same bytes on the host. A plain run must stay near
 * its native speed, and most of its replays come early. So it watches pairs only until this many
 * bytes have been charged. */
#define ALLOWANCE (256 * CUW_MIB)
static _Atomic size_t spent;

static bool is_limited(void) {
    return !cuw_mode()->checks_every_bound;
}

bool cuw_stale_can_afford(size_t bytes) {
    return !is_limited() || cuw_add(spent, bytes) <= cuw_bytes(ALLOWANCE, cuw_options.replay);
}

/* Charges a launch or one end of a copy to the allowance, and ends all pairs if that is used up. */
static void spend(cuw_region copied) {
    enum { FIXED_COST = 64 << 10 }; /* In bytes, for each pair and each launch or end of a copy. */
    if (!is_limited())
        return;
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair) {
        spent += FIXED_COST;
        CUW_EACH_PIECE (piece, pair, pair->host, copied.start, cuw_region_span(&copied))
            spent += piece.to - piece.from;
    }
    bool is_used_up = !cuw_stale_can_afford(0);
    CUW_EACH_PAIR (pair)
        if (is_used_up)
            cuw_pair_note_gap(pair);
    cuw_unlock(CUW_LOCK_WATCH);
    if (is_used_up)
        cuw_pairs_freed(0, SIZE_MAX);
}

void cuw_stale_checker(const cuw_event *event) {
    if (!cuw_pairs_any())
        return;
    switch (event->type) {
    case CUW_EVENT_COPY_BEGINS:
        begin_copy(event->call, event->transfer);
        spend(event->transfer->to.region);
        spend(event->transfer->from.region);
        break;
    case CUW_EVENT_COPY_RETURNED:
    case CUW_EVENT_COPY_ENQUEUED:
        end_copy(event);
        break;
    case CUW_EVENT_ACCESS:
        if (event->access->does == CUW_PASSED_TO_KERNEL || cuw_access_is_request(event->access))
            cuw_stale_note_given(event->access);
        else if (event->access->is_of_library)
            cuw_stale_note_operand(event->access);
        break;
    case CUW_EVENT_LAUNCHED:
        cuw_stale_note_launch(event->launch, event->footprint);
        spend(cuw_region_linear(0, 0));
        break;
    case CUW_EVENT_WAITED:
    case CUW_EVENT_FREED:
        settle_transfers();
        break;
    case CUW_EVENT_FREEING:
        cuw_pairs_freed(event->block->base, event->block->bytes);
        break;
    case CUW_EVENT_GRAPH_LAUNCHED:
        cuw_count_unchecked("stale copies after a graph's launch");
        cuw_pairs_freed(0, SIZE_MAX);
        break;
    /* After a failure, no copy can bring a side up to date. */
    case CUW_EVENT_DEVICE_FAILED:
    case CUW_EVENT_CUDA_ENDING:
    case CUW_EVENT_FORKED:
        cuw_pairs_freed(0, SIZE_MAX);
        break;
    default:
        break;
    }
}
