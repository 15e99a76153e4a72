#include "ops/copy.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/prose.h"
#include "report/summary.h"
#include "sync/copies.h"

/* From this size on, a system call is nothing beside the copy. */
#define PROBE_FROM (32 * CUW_KIB)

static cuw_verdict judge(const cuw_use *use, uintptr_t anchor, bool thorough, bool probe,
                         cuw_address_info *place, cuw_report *report) {
    *place = (use->whole ? cuw_address_find_root : cuw_address_find)(anchor, thorough);
    if (place->block.pooled) { /* a pool may clear or copy all of its arena */
        cuw_address_info arena = cuw_address_find_root(anchor, thorough);
        if (arena.block.base == use->end.region.start &&
            arena.block.bytes == cuw_region_span(&use->end.region))
            *place = arena;
    }
    if (!cuw_size_wrapped(cuw_region_span(&use->end.region)))
        cuw_address_survey_host(place, &use->end, use->writes, thorough || probe);
    return cuw_diagnose_use(use, place, report);
}

/* Virtual memory mappings that follow each other may be used as one. */
static bool spans_mappings(const cuw_address_info *place, const cuw_region *region) {

    cuw_address_info piece = *place;
    while (piece.state == CUW_STATE_FOREIGN && piece.block.bytes &&
           !((piece.block.base | piece.block.bytes) % CUW_GRANULE)) {
        uintptr_t end = piece.block.base + piece.block.bytes;
        if (end >= region->start + cuw_region_span(region))
            return true;
        piece = cuw_address_find(end, false);
    }
    return false;
}

bool cuw_check_use(cuw_call *call, const cuw_use *use, uintptr_t anchor, cuw_address_info *place) {
    cuw_report report;
    cuw_verdict verdict = judge(use, anchor, true, true, place, &report);
    if (verdict == CUW_FINE || (verdict == CUW_SUSPECT && spans_mappings(place, &use->end.region)))
        return true;
    cuw_call_report(call, &report);
    return false;
}

/* A transfer under examination: its uses, what lies at each, and the gravest verdict. */
typedef struct {
    const cuw_transfer *transfer;
    cuw_use uses[2];
    cuw_address_info places[2];
    int ends;
    cuw_verdict verdict;
    cuw_report report;
} copy_check;

static bool is_on_device(const cuw_address_info *place) {
    return cuw_address_space(place) == CUW_SPACE_DEVICE;
}

static void hint_at_direction(copy_check *state) {
    static const char *const sides[] = {"host", "device"};
    bool to = is_on_device(&state->places[0]), from = is_on_device(&state->places[1]);
    bool reversed = to != from && state->transfer->to.side != state->transfer->from.side;
    cuw_report_hint(&state->report, "the pointers make it a %s-to-%s copy%s", sides[from],
                    sides[to], reversed ? "; are they swapped? The destination comes first" : "");
}

static void judge_overlap(copy_check *state) {
    const cuw_region *to = &state->transfer->to.region, *from = &state->transfer->from.region;
    if (state->transfer->to.opaque || state->transfer->from.opaque ||
        !cuw_regions_overlap(to, from))
        return;
    size_t apart = to->start > from->start ? to->start - from->start : from->start - to->start;
    cuw_report_init(
        &state->report, CUW_KIND_OVERLAP,
        "copy of %zu bytes has a source and a destination that overlap, %zu bytes apart",
        to->width * to->rows * to->layers, apart);
    if (state->places[0].state != CUW_STATE_UNKNOWN)
        cuw_describe_block(&state->report, &state->places[0].block);
    cuw_report_hint(&state->report, "the result is undefined; copy through a second buffer");
    state->verdict = CUW_WRONG;
}

/* A graph's own blocks have addresses before they have memory. */
static bool may_be_graphs(const cuw_transfer *transfer, const cuw_address_info *place) {
    bool unmapped =
        place->state == CUW_STATE_UNKNOWN
            ? !place->readable && place->probed
            : place->state == CUW_STATE_FREED && place->block.state == CUW_BLOCK_RELEASED;
    return unmapped && cuw_device->stream_capturing(transfer->stream);
}

static void examine(const cuw_call *call, copy_check *state, bool thorough) {
    state->verdict = CUW_FINE;
    state->report.kind = CUW_KIND_COUNT;
    for (int i = 0; i < state->ends; i++) {
        const cuw_use own = state->uses[i], *use = &own;
        if (use->end.opaque) {
            state->places[i] = (cuw_address_info){.unanswered = true};
            continue;
        }
        cuw_report report;
        bool probe = !call->is_api || use->end.region.width >= PROBE_FROM;
        cuw_verdict verdict =
            judge(use, use->end.region.start, thorough, probe, &state->places[i], &report);
        if (verdict > state->verdict && !may_be_graphs(state->transfer, &state->places[i])) {
            state->verdict = verdict;
            state->report = report;
        }
    }
    if (state->verdict != CUW_FINE && state->ends == 2 &&
        state->report.kind == CUW_KIND_WRONG_DIRECTION)
        hint_at_direction(state);
    if (state->verdict == CUW_FINE && state->ends == 2)
        judge_overlap(state);
}

/* False if the transfer moves nothing. */
static bool open_inquiry(copy_check *state, const cuw_transfer *transfer) {
    bool fill = transfer->is_fill;
    const char *operation = fill ? "fill" : "copy";
    state->transfer = transfer;
    state->ends = fill ? 1 : 2;
    state->uses[0] =
        (cuw_use){operation, "destination", "writes", true, !fill, false, transfer->to};
    state->uses[1] = (cuw_use){operation, "source", "reads", false, true, false, transfer->from};
    return !cuw_region_empty(&transfer->to.region);
}

static void count_checked(const copy_check *state) {
    cuw_usage_step();
    cuw_count(state->transfer->is_fill ? CUW_COUNT_FILLS : CUW_COUNT_COPIES);
    for (const cuw_address_info *place = state->places; place < state->places + state->ends;
         place++)
        if (place->state == CUW_STATE_UNKNOWN ? !place->object.what : !place->block.base)
            cuw_count(CUW_COUNT_UNBOUNDED);
}

/* Returns whether the transfer may go ahead. */
static bool admit(cuw_call *call, copy_check *state) {
    examine(call, state, false);
    if (state->verdict > CUW_SUSPECT) /* a report must not rest on an outdated record */
        examine(call, state, true);
    count_checked(state);
    if (state->verdict <= CUW_SUSPECT)
        return true;
    cuw_call_report(call, &state->report);
    return state->verdict == CUW_WRONG && !call->is_api;
}

static void explain_refusal(cuw_call *call, const cuw_transfer *transfers, size_t count) {
    copy_check state;
    for (size_t i = 0; i < count && !call->status; i++) {
        if (!open_inquiry(&state, &transfers[i]))
            continue;
        examine(call, &state, true);
        if (state.verdict != CUW_FINE)
            cuw_call_report(call, &state.report);
    }
}

static cuw_result carry_out(cuw_call *call, const cuw_transfer *transfers, size_t count,
                            const cuw_real_call *real) {
    cuw_result result = real ? real->run(real->arguments) : cuw_device->transfer(transfers);
    if (result == CUW_RESULT_INVALID_VALUE)
        explain_refusal(call, transfers, count);
    return result;
}

static void check_batch(cuw_call *call, const cuw_transfer *transfers, size_t count,
                        const cuw_real_call *real) {
    copy_check state;
    cuw_pending_copy flight;
    bool admitted = true;
    for (size_t i = 0; i < count; i++)
        admitted &= !open_inquiry(&state, &transfers[i]) || admit(call, &state);
    if (!cuw_call_outcome(call, admitted ? carry_out(call, transfers, count, real)
                                         : CUW_RESULT_INVALID_VALUE))
        return;
    for (size_t i = 0; i < count; i++)
        if (open_inquiry(&state, &transfers[i])) {
            examine(call, &state, false);
            cuw_copies_begin(&flight, &transfers[i], state.places);
            cuw_copies_end(call, &flight);
        }
}

void cuw_check_transfers(cuw_call *call, const cuw_transfer *transfers, size_t count,
                         const cuw_real_call *real) {
    copy_check state;
    cuw_pending_copy flight;
    if (count > 1) {
        check_batch(call, transfers, count, real);
    } else if (!open_inquiry(&state, transfers)) {
        cuw_call_outcome(call, real ? real->run(real->arguments) : CUW_RESULT_OK);
    } else if (!admit(call, &state)) {
        cuw_call_outcome(call, CUW_RESULT_INVALID_VALUE);
    } else {
        cuw_copies_begin(&flight, transfers, state.places);
        if (cuw_call_outcome(call, carry_out(call, transfers, 1, real)) &&
            state.verdict <= CUW_SUSPECT)
            cuw_copies_end(call, &flight);
        else if (!call->result) /* its ranges cannot be trusted */
            cuw_waits_note(call, &(cuw_wait){.stream = transfers->stream}, false);
    }
}
