/* Checks downloads for uninitialised data, as soon as the host knows that they have ended. */
#include "base/budget.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "checkers/checkers.h"
#include "checkers/uninit/results.h"
#include "checkers/uninit/scan.h"
#include "checkers/uninit/skipped.h"
#include "checkers/uninit/uploads.h"
#include "checkers/uninit/values.h"
#include "core/raise.h"
#include "device/guard.h"
#include "device/sim/direct.h"
#include "stack/depot.h"
#include <stdatomic.h>
#include <string.h>

typedef struct {
    cuw_region to, from;
    cuw_block source, target; /* `target` is pinned, unless the download has already ended. */
    const cuw_stack *stack;
    cuw_epoch epoch;
} download;

/* The unfinished downloads, under CUW_LOCK_ORDER. One that does not fit is not checked. */
static download waiting[64];
static atomic_size_t waiting_count;

/* Searches the downloaded values. Under --cpu the shadow memory tells exactly what was written, so
 * the values are searched only for NaNs. */
static bool search_values(const download *ended, cuw_report *report) {
    cuw_uploaded uploaded = cuw_uploads_of(&ended->source);
    cuw_search search = {ended->to,   ended->from,   &ended->source,
                         CUW_BY_FILL, uploaded.from, uploaded.to};
    *report = (cuw_report){.stack = ended->stack};
    bool found = !cuw_sim_follows_undefined() && ended->source.flags & CUW_HAS_FILL &&
                 cuw_unwritten_find(&search, report);
    for (search.evidence = CUW_BY_FLOAT_NAN;
         !found && cuw_options.warn_nan && search.evidence <= CUW_BY_DOUBLE_NAN; search.evidence++)
        found = cuw_unwritten_find(&search, report);
    return found;
}

/* Checks a finished download. A large block is searched once, and after that only within the time
 * budget. If a call site allocates a new array in each step, all but its first few count as
 * searched before. */
static bool check_download(download *ended, cuw_report *report) {
    enum { ALWAYS_SEARCHED = 8 << 10 };
    static cuw_budget budget;
    cuw_block *block = &ended->source;
    if (cuw_results_check_download(&ended->to, &ended->from, ended->stack))
        return false;
    bool optional =
        cuw_region_span(&ended->to) > ALWAYS_SEARCHED &&
        (block->flags & CUW_IS_SCANNED || !cuw_blocks_set_flags(block, CUW_IS_SCANNED, 0) ||
         (block->allocated_at && !cuw_depot_has_costly_check(block->allocated_at)));
    uint64_t since = optional ? cuw_budget_open(&budget) : 0;
    if (optional && !since)
        return false;
    bool found = search_values(ended, report);
    if (optional)
        cuw_budget_spend(&budget, since);
    return found;
}

static void add_unfinished(const download *queued) {
    cuw_lock(CUW_LOCK_ORDER);
    size_t index = 0; /* A new download into the same memory replaces the earlier one. */
    while (index < waiting_count && !cuw_regions_overlap(&waiting[index].to, &queued->to))
        index++;
    if (index < CUW_COUNT(waiting)) {
        waiting[index] = *queued;
        waiting_count = cuw_max(waiting_count, index + 1);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

static bool take_ended(download *ended) {
    cuw_lock(CUW_LOCK_ORDER);
    size_t index = 0;
    while (index < waiting_count && !cuw_clocks_done(waiting[index].epoch, true))
        index++;
    bool found = index < waiting_count;
    if (found) {
        *ended = waiting[index];
        waiting[index] = waiting[--waiting_count];
    }
    cuw_unlock(CUW_LOCK_ORDER);
    return found;
}

/* One thread may search another's download. That other thread's own wait must not return before
 * the search has ended, because the program may then change the memory or free it. */
static void settle(void) {
    static atomic_bool is_searching;
    for (bool has_more = waiting_count || is_searching; has_more;) {
        download ended;
        cuw_report report;
        cuw_lock(CUW_LOCK_DOWNLOADS);
        is_searching = true;
        has_more = take_ended(&ended);
        bool found = has_more && cuw_blocks_refresh(&ended.target) &&
                     ended.target.state == CUW_BLOCK_LIVE && cuw_address_is_intact(&ended.target) &&
                     check_download(&ended, &report);
        is_searching = false;
        cuw_unlock(CUW_LOCK_DOWNLOADS);
        if (found)
            cuw_raise(&report);
    }
}

static void note_download(const cuw_event *event) {
    const cuw_pending_copy *copy = event->copy.pending;
    const cuw_address_info *to = event->copy.to, *from = event->copy.from;
    bool ended = copy->returns >= CUW_RETURNS_PERHAPS_WHEN_DONE && !copy->transfer->batched;
    if (from->block.space != CUW_SPACE_DEVICE || !cuw_space_on_host(copy->to) ||
        !((from->block.flags & CUW_HAS_FILL && !cuw_sim_follows_undefined()) ||
          cuw_options.warn_nan) ||
        (!ended && to->state != CUW_STATE_LIVE))
        return;
    download fresh = {copy->transfer->to.region,
                      copy->transfer->from.region,
                      from->block,
                      to->block,
                      cuw_call_stack(event->call),
                      copy->epoch};
    cuw_report report;
    if (!ended)
        add_unfinished(&fresh);
    else if (check_download(&fresh, &report))
        cuw_raise(&report);
}

static bool is_fill_at(uintptr_t address) {
    return !memcmp((const void *)address, &(uint32_t){CUW_WORD_UNWRITTEN}, sizeof(uint32_t));
}

/* If the uploaded data begins or ends with the fill pattern, the pattern is no longer evidence for
 * that block. This does not apply to a pinned source, which may itself be unwritten. */
static void note_upload(const cuw_pending_copy *copy, cuw_block block) {
    const cuw_region *from = &copy->transfer->from.region;
    cuw_uploads_add(&block, &copy->transfer->to.region);
    if (copy->from == CUW_SPACE_PAGEABLE && from->width >= CUW_UNWRITTEN_RUN &&
        (is_fill_at(from->start) ||
         is_fill_at(from->start + cuw_round_down(from->width, 4) - sizeof(uint32_t))))
        cuw_blocks_set_flags(&block, 0, CUW_HAS_FILL);
}

/* Tracks the block for dry runs. The fill of pinned memory is not erased before `epoch` has ended,
 * because erasing it under a transfer would look like a race in the program. */
static void track(cuw_block block, bool receives_fill, cuw_epoch epoch) {
    if (receives_fill)
        cuw_blocks_set_flags(&block, CUW_HAS_FILL, 0);
    while (cuw_blocks_parent(&block, &block))
        continue;
    if (block.flags & CUW_HAS_FILL)
        cuw_skipped_track(&block, block.space == CUW_SPACE_PINNED ? epoch : (cuw_epoch){0});
}

static void note_copy(const cuw_event *event) {
    const cuw_address_info *to = event->copy.to, *from = event->copy.from;
    bool from_block = from->state == CUW_STATE_LIVE;
    if (!cuw_device->is_gpu && from_block)
        track(from->block, false, event->copy.pending->epoch);
    if (!cuw_device->is_gpu && to->state == CUW_STATE_LIVE && !to->block.root)
        track(to->block, from_block && from->block.flags & CUW_HAS_FILL,
              event->copy.pending->epoch);
    if (cuw_sim_follows_undefined() && !event->copy.pending->transfer->is_fill &&
        event->copy.pending->to != CUW_SPACE_DEVICE &&
        event->copy.pending->from == CUW_SPACE_DEVICE)
        cuw_values_check_download(
            &event->copy.pending->transfer->from.region, from_block ? &from->block : NULL,
            event->copy.pending->transfer->stream, cuw_call_stack(event->call));
    if (to->state == CUW_STATE_LIVE && to->block.space == CUW_SPACE_DEVICE &&
        to->block.flags & CUW_HAS_FILL && cuw_space_on_host(event->copy.pending->from))
        note_upload(event->copy.pending, to->block);
    const cuw_region *written = &event->copy.pending->transfer->to.region;
    cuw_results_forget(written->start, cuw_region_span(written));
    if (from_block)
        note_download(event);
}

static void note_free(const cuw_block *block) {
    if (block->flags & CUW_IS_SCANNED)
        cuw_depot_take_costly_check(block->allocated_at);
    cuw_uploads_forget(block);
    cuw_results_forget(block->base, block->bytes);
}

void cuw_uninit_checker(const cuw_event *event) {
    if (event->type == CUW_EVENT_FREEING)
        note_free(event->block);
    if (event->type == CUW_EVENT_COPY_ENQUEUED)
        note_copy(event);
    else if (event->type == CUW_EVENT_ORDER_LEARNT)
        settle();
    else if (event->type == CUW_EVENT_KERNEL_SKIPPED)
        cuw_skipped_kernel();
    else if (event->type == CUW_EVENT_ALLOCATED && !cuw_device->is_gpu)
        track(*event->block, false, (cuw_epoch){0});
    else if (event->type == CUW_EVENT_FREEING && !cuw_device->is_gpu && !event->block->root)
        cuw_skipped_forget(event->block);
}
