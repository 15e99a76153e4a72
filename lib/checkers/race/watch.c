#include "checkers/race/watch.h"
#include "base/budget.h"
#include "base/locks.h"
#include "base/process.h"
#include "report/summary.h"
#include "stack/depot.h"
#include "sync/clocks.h"
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_WATCHES = 64 };

/* Under CUW_LOCK_WATCH, which blocks signals. No watched page is touched under it. */
static cuw_watch watches[MOST_WATCHES];
static cuw_budget budget;

/* What is read without that lock, to learn whether it is worth taking. A watch keeps its index. */
static _Atomic uint64_t in_use, openings;
static struct {
    _Atomic uintptr_t from, to;
    _Atomic uint64_t tick;
    _Atomic int slot;
    _Atomic bool forbids_reads;
} outlines[MOST_WATCHES];

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the index */
#define EACH_INDEX(index, set)                                                                    \
    for (uint64_t rest_ = (set), index; rest_ && (index = (uint64_t)__builtin_ctzl(rest_), true); \
         rest_ &= rest_ - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The set of those that an access would break. */
static uint64_t broken_by(uintptr_t start, size_t bytes, bool write) {
    uint64_t set = 0;
    EACH_INDEX (i, bytes ? in_use : 0)
        if (outlines[i].from < cuw_add(start, bytes) && start < outlines[i].to &&
            (write || outlines[i].forbids_reads))
            set |= 1UL << i;
    return set;
}

/* Gives each page of the range the strictest protection of the watches on it. */
static void protect(uintptr_t from, uintptr_t to) {
    CUW_ASSERT_LOCKED(CUW_LOCK_WATCH);
    uint64_t since = cuw_nanoseconds(), set = broken_by(from, to - from, true);
    openings++;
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
    in_use &= ~set;
    EACH_INDEX (i, set)
        protect(watches[i].from, watches[i].to);
}

/* The rest of a block's last page is its red zone, if it has one. */
static bool choose_pages(cuw_watch *watch) {
    enum { REGISTERED_READ_ONLY = 8, REGISTERED_IO = 4 };
    const cuw_block *block = &watch->block;
    const cuw_region *region = &watch->transfer.region;
    size_t page = (size_t)getpagesize();
    uintptr_t end = region->start + cuw_region_span(region);
    watch->from = cuw_round_up(region->start == block->base ? block->start : region->start, page);
    watch->to = cuw_round_down(
        end == block->base + block->bytes ? block->start + block->extent : end, page);
    watch->from = cuw_max(watch->from, cuw_round_down(region->start, page));
    watch->to = cuw_min(watch->to, cuw_round_up(end, page));
    return watch->from < watch->to && cuw_region_solid(region) &&
           !(block->origin == CUW_ORIGIN_REGISTERED &&
             block->cuda_flags & (REGISTERED_READ_ONLY | REGISTERED_IO));
}

/* That of an earlier transfer in the stream which this one outlasts, or else a free one. */
static uint64_t index_for(const cuw_watch *watch) {
    EACH_INDEX (i, in_use)
        if (watches[i].from == watch->from && watches[i].to == watch->to &&
            watches[i].transfer.does == watch->transfer.does &&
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
        outlines[i].from = watch->from;
        outlines[i].to = watch->to;
        outlines[i].tick = epoch.tick;
        outlines[i].slot = epoch.slot;
        outlines[i].forbids_reads = watch->transfer.does == CUW_WRITES;
        in_use |= 1UL << i;
        protect(watch->from, watch->to);
    }
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_unlock(CUW_LOCK_ORDER);
    return begins;
}

/* A GPU that uses the host's page tables would fault on a protected page. */
void cuw_watch_begin(const cuw_block *block, const cuw_access *transfer) {
    cuw_watch watch = {.block = *block, .transfer = *transfer};
    bool begun = cuw_options.handle_segv && !cuw_process.closing && choose_pages(&watch) &&
                 (cuw_depot_take_costly_check(transfer->stack) || cuw_budget_open(&budget)) &&
                 !cuw_device->shares_page_tables() && add(&watch);
    cuw_count(begun ? CUW_COUNT_WATCHED : CUW_COUNT_UNWATCHED);
}

void cuw_watch_settle(void) {
    uint64_t ended = 0;
    if (!in_use)
        return;
    cuw_lock(CUW_LOCK_ORDER); /* under which none begins */
    EACH_INDEX (i, in_use)
        if (cuw_clocks_done((cuw_epoch){outlines[i].tick, outlines[i].slot}, false))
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
    return broken_by(start, bytes, write);
}

bool cuw_watch_break(uintptr_t start, size_t bytes, bool write, cuw_watch *broken) {
    if (!broken_by(start, bytes, write))
        return false;
    cuw_lock(CUW_LOCK_WATCH);
    uint64_t set = broken_by(start, bytes, write);
    if (set && broken)
        *broken = watches[__builtin_ctzl(set)];
    end_all(set);
    cuw_unlock(CUW_LOCK_WATCH);
    return set;
}

void cuw_watch_end(uintptr_t start, size_t bytes) {
    cuw_watch_break(start, bytes, true, NULL);
}

static uint64_t in_the_way_of(const cuw_transfer *transfer) {
    const cuw_region *to = &transfer->to.region, *from = &transfer->from.region;
    return broken_by(to->start, cuw_region_span(to), true) |
           broken_by(from->start, cuw_region_span(from), false);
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
    cuw_lock(CUW_LOCK_WATCH); /* a change may be half made */
    seen = openings;
    cuw_unlock(CUW_LOCK_WATCH);
    return seen != before;
}
