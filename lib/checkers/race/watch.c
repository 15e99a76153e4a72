#include "checkers/race/watch.h"
#include "base/budget.h"
#include "base/locks.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"
#include <sys/mman.h>
#include <unistd.h>

/* Under CUW_LOCK_WATCH, which the signal handler takes: no watched page is touched under it. */
static cuw_watch watches[64];
static atomic_size_t watch_count;
static uint64_t lifts;
static cuw_budget budget;

static bool overlaps(const cuw_watch *watch, uintptr_t start, size_t bytes) {
    return bytes && watch->from < cuw_add(start, bytes) && start < watch->to;
}

static void lift(size_t index) {
    uint64_t since = cuw_nanoseconds();
    mprotect((void *)watches[index].from, watches[index].to - watches[index].from,
             PROT_READ | PROT_WRITE);
    watches[index] = watches[--watch_count];
    lifts++;
    cuw_budget_spend(&budget, since);
}

/* The rest of a block's last page is its red zone, if it has one. */
static bool choose_pages(cuw_watch *watch) {
    const cuw_block *block = &watch->block;
    const cuw_region *region = &watch->transfer.region;
    size_t page = (size_t)getpagesize(), span = cuw_region_span(region);
    uintptr_t end = region->start + span;
    watch->from = cuw_round_up(region->start == block->base ? block->start : region->start, page);
    watch->to = cuw_round_down(
        end == block->base + block->bytes ? block->start + block->extent : end, page);
    watch->from = cuw_max(watch->from, cuw_round_down(region->start, page));
    watch->to = cuw_min(watch->to, cuw_round_up(end, page));
    enum { REGISTERED_READ_ONLY = 8, REGISTERED_IO = 4 };
    return watch->from < watch->to && span == region->width * region->rows * region->layers &&
           !(block->registered && block->cuda_flags & (REGISTERED_READ_ONLY | REGISTERED_IO));
}

bool cuw_watch_resume(const cuw_watch *watch) {
    uint64_t since = cuw_nanoseconds();
    cuw_lock(CUW_LOCK_ORDER);
    cuw_lock(CUW_LOCK_WATCH);
    /* A host function that comes before the transfer may use the memory, or let a thread do so. */
    cuw_epoch epoch = watch->transfer.epoch;
    bool begun = watch_count < CUW_COUNT(watches) && !cuw_clocks_done(epoch, false) &&
                 !cuw_clocks_opaque(epoch) && !cuw_clocks_follows_callback(epoch) &&
                 !mprotect((void *)watch->from, watch->to - watch->from,
                           watch->transfer.does == CUW_READS ? PROT_READ : PROT_NONE);
    if (begun)
        watches[watch_count++] = *watch;
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_budget_spend(&budget, since);
    return begun;
}

void cuw_watch_begin(const cuw_block *block, const cuw_access *transfer) {
    cuw_watch watch = {.block = *block, .transfer = *transfer};
    bool begun = cuw_options.handle_segv && !cuw_process_closing() && choose_pages(&watch) &&
                 (cuw_depot_is_new_to_us(transfer->stack) || cuw_budget_open(&budget)) &&
                 cuw_watch_resume(&watch);
    cuw_count(begun ? CUW_COUNT_WATCHED : CUW_COUNT_UNWATCHED);
}

void cuw_watch_settle(void) {
    if (!watch_count)
        return;
    cuw_lock(CUW_LOCK_WATCH);
    for (size_t i = watch_count; i--;)
        if (cuw_clocks_done(watches[i].transfer.epoch, false))
            lift(i);
    cuw_unlock(CUW_LOCK_WATCH);
}

bool cuw_watch_find(uintptr_t start, size_t bytes, bool write, cuw_watch *found) {
    if (!watch_count)
        return false;
    cuw_lock(CUW_LOCK_WATCH);
    size_t i = watch_count;
    while (i-- && !(overlaps(&watches[i], start, bytes) &&
                    (write || watches[i].transfer.does == CUW_WRITES)))
        continue;
    if (found && i != SIZE_MAX)
        *found = watches[i];
    cuw_unlock(CUW_LOCK_WATCH);
    return i != SIZE_MAX;
}

void cuw_watch_pause(const cuw_region *region, cuw_watch *paused) {
    cuw_watch_find(region->start, cuw_region_span(region), false, paused);
    cuw_watch_lift(region->start, cuw_region_span(region));
}

void cuw_watch_lift(uintptr_t start, size_t bytes) {
    if (!watch_count)
        return;
    cuw_lock(CUW_LOCK_WATCH);
    for (size_t i = watch_count; i--;)
        if (overlaps(&watches[i], start, bytes))
            lift(i);
    cuw_unlock(CUW_LOCK_WATCH);
}

cuw_watch_outcome cuw_watch_fault(uintptr_t address, cuw_watch *broken) {
    /* Another thread may have ended the watch since the fault. Any other fault comes again. */
    static _Thread_local uint64_t lifts_seen;
    cuw_lock(CUW_LOCK_WATCH);
    cuw_watch_outcome outcome = lifts_seen == lifts ? CUW_NOT_WATCHED : CUW_WATCH_HAS_ENDED;
    for (size_t i = watch_count; i--;)
        if (overlaps(&watches[i], address, 1)) {
            *broken = watches[i];
            outcome = CUW_WATCH_BROKEN;
            lift(i);
        }
    lifts_seen = lifts;
    cuw_unlock(CUW_LOCK_WATCH);
    return outcome;
}
