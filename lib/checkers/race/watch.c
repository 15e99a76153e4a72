/* Catches host code that touches memory while the device may still be using it.
 *
 * When an asynchronous transfer begins, its pinned pages are protected with mprotect: against
 * writes if the transfer reads them, and against all access if it writes them. That is a watch. A
 * host access then raises SIGSEGV, and the handler calls cuw_watch_break to find the transfer and
 * to lift the protection, so that the program can go on. A watch ends normally once the host may
 * have waited for the transfer. Where watches overlap, a page gets the strictest of their
 * protections.
 *
 * A kernel's footprint is watched in the same way, but it may cover only some bytes of a page. An
 * access to the other bytes is no race, and only makes the watch give up that page. */
#include "checkers/race/watch.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/process.h"
#include "core/lent.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "stack/depot.h"
#include "sync/clocks.h"
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_WATCHES = 64 };

/* Protected by CUW_LOCK_WATCH, which also blocks signals. Code that holds the lock must not touch a
 * watched page. */
static cuw_watch watches[MOST_WATCHES];
static cuw_budget budget;

/* Atomic summaries of the watches, which are read without the lock to learn whether it is worth
 * taking. `in_use` has a bit for each index, and a watch never changes its index. */
static _Atomic uint64_t in_use, protection_changes;
static struct {
    _Atomic uintptr_t from, to;
    _Atomic uint64_t tick;
    _Atomic int slot;
    _Atomic bool forbids_reads;
} summaries[MOST_WATCHES];

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the index */
#define EACH_INDEX(index, set)                                                                    \
    for (uint64_t rest_ = (set), index; rest_ && (index = (uint64_t)__builtin_ctzl(rest_), true); \
         rest_ &= rest_ - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns the set of watches that this access would violate. */
static uint64_t violated_by(uintptr_t start, size_t bytes, bool write) {
    uint64_t set = 0;
    EACH_INDEX (i, bytes ? in_use : 0)
        if (summaries[i].from < cuw_add(start, bytes) && start < summaries[i].to &&
            (write || summaries[i].forbids_reads))
            set |= 1UL << i;
    return set;
}

/* Gives each page of the range the strictest protection of the watches on it. */
static void protect(uintptr_t from, uintptr_t to) {
    CUW_ASSERT_LOCKED(CUW_LOCK_WATCH);
    uint64_t since = cuw_nanoseconds(), set = violated_by(from, to - from, true);
    protection_changes++;
    for (uintptr_t end; from < to; from = end) {
        int protection = PROT_READ | PROT_WRITE;
        end = to;
        EACH_INDEX (i, set) {
            const cuw_watch *watch = &watches[i];
            if (watch->pauses || watch->to <= from)
                continue;
            end = cuw_min(end, watch->from > from ? watch->from : watch->to);
            if (watch->from <= from)
                protection &= watch->transfer.does == CUW_READS ? PROT_READ : PROT_NONE;
        }
        mprotect((void *)from, end - from, protection);
    }
    cuw_budget_spend(&budget, since);
}

static void end_all(uint64_t set) {
    CUW_ASSERT_LOCKED(CUW_LOCK_WATCH);
    in_use &= ~set;
    EACH_INDEX (i, set) {
        protect(watches[i].from, watches[i].to);
        cuw_heap_free(watches[i].touched.at);
    }
}

/* Sets the range of pages to protect, and returns false if there is none. A partly covered page is
 * included only if the rest of it is the block's own padding or red zone. A simulated managed block
 * always has its last page to itself. */
static bool choose_pages(cuw_watch *watch) {
    enum { REGISTERED_READ_ONLY = 8, REGISTERED_IO = 4 };
    const cuw_block *block = &watch->block;
    const cuw_region *region = &watch->transfer.region;
    size_t page = (size_t)getpagesize();
    uintptr_t end = region->start + cuw_region_span(region);
    size_t extent =
        block->space == CUW_SPACE_MANAGED ? cuw_round_up(block->extent, page) : block->extent;
    watch->from = cuw_round_up(region->start == block->base ? block->start : region->start, page);
    watch->to =
        cuw_round_down(end == block->base + block->bytes ? block->start + extent : end, page);
    watch->from = cuw_max(watch->from, cuw_round_down(region->start, page));
    watch->to = cuw_min(watch->to, cuw_round_up(end, page));
    return watch->from < watch->to && cuw_region_solid(region) &&
           !(block->origin == CUW_ORIGIN_REGISTERED &&
             block->cuda_flags & (REGISTERED_READ_ONLY | REGISTERED_IO));
}

/* Returns the index for a new watch. It replaces the watch of an earlier transfer of the same pages
 * in the same stream, or else takes a free index. Returns MOST_WATCHES if there is none. */
static uint64_t index_for(const cuw_watch *watch) {
    EACH_INDEX (i, in_use)
        if (!watches[i].touched.at && !watch->touched.at && watches[i].from == watch->from &&
            watches[i].to == watch->to && watches[i].transfer.does == watch->transfer.does &&
            watches[i].transfer.epoch.slot == watch->transfer.epoch.slot)
            return i;
    return ~in_use ? (uint64_t)__builtin_ctzl(~in_use) : MOST_WATCHES;
}

static bool add(const cuw_watch *watch) {
    cuw_epoch epoch = watch->transfer.epoch;
    cuw_lock(CUW_LOCK_ORDER);
    cuw_lock(CUW_LOCK_WATCH);
    uint64_t i = index_for(watch);
    /* A host function that comes before the transfer may use the memory, or let a thread do so. */
    bool begins = i < MOST_WATCHES && !cuw_clocks_done(epoch, false) && !cuw_clocks_opaque(epoch) &&
                  !cuw_clocks_follows_callback(epoch);
    if (begins) {
        watches[i] = *watch;
        summaries[i].from = watch->from;
        summaries[i].to = watch->to;
        summaries[i].tick = epoch.tick;
        summaries[i].slot = epoch.slot;
        summaries[i].forbids_reads = watch->transfer.does == CUW_WRITES;
        in_use |= 1UL << i;
        begins = !cuw_lent_overlaps(watch->from, watch->to);
        if (!begins)
            in_use &= ~(1UL << i);
        protect(watch->from, watch->to);
    }
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_unlock(CUW_LOCK_ORDER);
    return begins;
}

/* Starts the watch if that is possible and affordable, and counts the outcome. A GPU that uses the
 * host's page tables would itself fault on a protected page, so nothing is watched there. */
static bool begin(const cuw_watch *watch, bool has_pages) {
    bool begun = cuw_options.handle_segv && !cuw_process.closing && has_pages &&
                 (cuw_depot_take_costly_check(watch->transfer.stack) || cuw_budget_open(&budget)) &&
                 !cuw_device->shares_page_tables() && add(watch);
    cuw_count(begun ? CUW_COUNT_WATCHED : CUW_COUNT_UNWATCHED);
    return begun;
}

void cuw_watch_begin(const cuw_block *block, const cuw_access *transfer) {
    cuw_watch watch = {.block = *block, .transfer = *transfer};
    begin(&watch, choose_pages(&watch));
}

static void watch_extents(cuw_footprint *footprint, cuw_watch *watch, const cuw_extent *first,
                          size_t count) {
    size_t page = (size_t)getpagesize();
    cuw_access_facts facts = {0};
    watch->transfer.region = cuw_region_linear(watch->block.base, watch->block.bytes);
    bool has_pages = choose_pages(watch);
    watch->from = cuw_max(watch->from, cuw_round_down(first->start, page));
    watch->to =
        cuw_min(watch->to, cuw_round_up(first[count - 1].start + first[count - 1].bytes, page));
    watch->touched = (cuw_extents){count, cuw_heap_alloc(count * sizeof *first)};
    if (watch->touched.at)
        memcpy(watch->touched.at, first, count * sizeof *first);
    cuw_lock(CUW_LOCK_ACCESS);
    footprint->describe(footprint, first->site, &facts);
    cuw_unlock(CUW_LOCK_ACCESS);
    watch->transfer.frames = facts.frames;
    if (!begin(watch, has_pages && watch->touched.at && watch->from < watch->to))
        cuw_heap_free(watch->touched.at);
}

void cuw_watch_footprint(cuw_footprint *footprint, const cuw_access *launch) {
    for (unsigned class = CUW_CLASSES; class --;) {
        const cuw_extents *list = &footprint->classes[class];
        for (size_t first = 0, end; first < list->count; first = end) {
            cuw_watch watch = {.transfer = *launch};
            cuw_block *block = &watch.block;
            uintptr_t start =
                list->at[first].start + (unsigned)__builtin_ctzll(list->at[first].bits);
            bool is_known = cuw_blocks_containing(start, block);
            end = cuw_max(first + 1, is_known
                                         ? cuw_extents_skip(list, first,
                                                            cuw_round_up(block->base + block->bytes,
                                                                         CUW_EXTENT_WORD))
                                         : 0);
            watch.transfer.does = class & CUW_CLASS_WRITES ? CUW_WRITES : CUW_READS;
            if (is_known && block->space != CUW_SPACE_DEVICE && block->state == CUW_BLOCK_LIVE)
                watch_extents(footprint, &watch, &list->at[first], end - first);
        }
    }
}

void cuw_watch_settle(void) {
    uint64_t ended = 0;
    if (!in_use)
        return;
    cuw_lock(CUW_LOCK_ORDER); /* No watch can begin while this lock is held. */
    EACH_INDEX (i, in_use)
        if (cuw_clocks_done((cuw_epoch){summaries[i].tick, summaries[i].slot}, false))
            ended |= 1UL << i;
    if (ended) {
        cuw_lock(CUW_LOCK_WATCH);
        end_all(ended & in_use);
        cuw_unlock(CUW_LOCK_WATCH);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

bool cuw_watch_any(void) {
    return in_use;
}

bool cuw_watch_covers(uintptr_t start, size_t bytes, bool write) {
    return violated_by(start, bytes, write);
}

/* Removes the pages of the range from the watch, and keeps the larger of the two remaining sides.
 * Returns whether any page is left. */
static bool give_up_pages(uint64_t index, uintptr_t start, size_t bytes) {
    cuw_watch *watch = &watches[index];
    size_t page = (size_t)getpagesize();
    uintptr_t from = watch->from, to = watch->to, low = cuw_max(cuw_round_down(start, page), from),
              high = cuw_min(cuw_round_up(cuw_add(start, bytes), page), to);
    CUW_ASSERT(in_use >> index & 1 && from < to);
    if (!watch->has_lost_pages)
        cuw_count(CUW_COUNT_UNWATCHED);
    watch->has_lost_pages = true;
    bool keeps_high = to - high >= low - from;
    summaries[index].from = watch->from = keeps_high ? high : from;
    summaries[index].to = watch->to = keeps_high ? to : low;
    protect(keeps_high ? from : low, keeps_high ? high : to);
    return watch->from < watch->to;
}

cuw_watch_outcome cuw_watch_break(uintptr_t start, size_t bytes, bool write, cuw_watch *broken) {
    cuw_region region = cuw_region_linear(start, bytes);
    cuw_watch_outcome outcome = CUW_NOT_WATCHED;
    if (!violated_by(start, bytes, write))
        return outcome;
    cuw_lock(CUW_LOCK_WATCH);
    EACH_INDEX (i, violated_by(start, bytes, write)) {
        bool breaks = !watches[i].touched.at ||
                      cuw_extents_find(&watches[i].touched, &region, &(cuw_overlap){0});
        if (breaks && outcome != CUW_BREAKS_WATCH)
            *broken = watches[i];
        outcome = breaks ? CUW_BREAKS_WATCH : outcome ? outcome : CUW_BESIDE_WATCH;
        if (breaks || !give_up_pages(i, start, bytes))
            end_all(1UL << i);
    }
    cuw_unlock(CUW_LOCK_WATCH);
    return outcome;
}

void cuw_watch_end(uintptr_t start, size_t bytes) {
    if (!violated_by(start, bytes, true))
        return;
    cuw_lock(CUW_LOCK_WATCH);
    end_all(violated_by(start, bytes, true));
    cuw_unlock(CUW_LOCK_WATCH);
}

static uint64_t in_the_way_of(const cuw_transfer *transfer) {
    const cuw_region *to = &transfer->to.region, *from = &transfer->from.region;
    return violated_by(to->start, cuw_region_span(to), true) |
           violated_by(from->start, cuw_region_span(from), false);
}

void cuw_watch_pause(const cuw_transfer *transfer, bool pause) {
    if (!in_use || !in_the_way_of(transfer))
        return;
    cuw_lock(CUW_LOCK_WATCH);
    EACH_INDEX (i, in_the_way_of(transfer))
        if (pause ? !watches[i].pauses++ : watches[i].pauses && !--watches[i].pauses)
            protect(watches[i].from, watches[i].to);
    cuw_unlock(CUW_LOCK_WATCH);
}

bool cuw_watch_has_changed(void) {
    static _Thread_local uint64_t seen;
    uint64_t before = seen;
    cuw_lock(CUW_LOCK_WATCH); /* Waits for a change that another thread has half made. */
    seen = protection_changes;
    cuw_unlock(CUW_LOCK_WATCH);
    return seen != before;
}
