#include "checkers/usage/usage.h"
#include "base/locks.h"
#include "base/options.h"
#include "report/holders.h"
#include "report/severities.h"
#include "runtime/lifecycle.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

enum { FEW_HOLDERS = 5, SOME_HOLDERS = 20, MANY_HOLDERS = 200 };

static uint64_t used_on(int device) {
    cuw_lock(CUW_LOCK_REGISTRY);
    uint64_t used = cuw_usage_of_device(device);
    cuw_unlock(CUW_LOCK_REGISTRY);
    return used;
}

bool cuw_usage_refuses(const cuw_block *block) {
    static atomic_size_t allocations;
    if (cuw_options.fail_allocation && !block->registered &&
        ++allocations == cuw_options.fail_allocation) {
        cuw_say("allocation %zu, of %zu bytes, fails as asked", cuw_options.fail_allocation,
                block->bytes);
        return true;
    }
    return cuw_options.card_size && block->space == CUW_SPACE_DEVICE &&
           cuw_add(used_on(block->device), block->bytes) > cuw_options.card_size;
}

void cuw_usage_shrink(size_t *free_bytes, size_t *total_bytes) {
    size_t size = cuw_options.card_size;
    int device = 0;
    if (size && total_bytes)
        *total_bytes = cuw_min(*total_bytes, size);
    if (size && free_bytes && !cuw_device->get_device(&device))
        *free_bytes = cuw_min(*free_bytes, size - cuw_min(size, used_on(device)));
}

static size_t gather(cuw_holding when, cuw_holder *holders, size_t most) {
    cuw_lock(CUW_LOCK_REGISTRY);
    size_t count = cuw_usage_holders(when, holders, most);
    cuw_unlock(CUW_LOCK_REGISTRY);
    return count;
}

static void show(cuw_holding when, size_t most, const char *reason, const char *heading) {
    cuw_holder holders[MANY_HOLDERS];
    cuw_holders_write(reason, heading, holders, gather(when, holders, most));
}

static uint64_t live_bytes(void) {
    cuw_lock(CUW_LOCK_REGISTRY);
    uint64_t live = cuw_blocks_stats(CUW_SPACE_DEVICE).live_bytes;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return live;
}

void cuw_usage_changed(cuw_call *call) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (!cuw_options.peak_budget && !*cuw_options.log_dir)
        return;
    uint64_t live = live_bytes();
    cuw_holders_track(live, false);
    if (!cuw_options.peak_budget || live <= cuw_options.peak_budget ||
        atomic_flag_test_and_set(&reported))
        return;
    show(CUW_HOLDING_NOW, FEW_HOLDERS, "budget",
         "past the budget, the largest holders of device memory are");
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_OVER_BUDGET,
                    "%" PRIu64 " bytes of device memory are live, and peak_budget is %zu", live,
                    cuw_options.peak_budget);
    cuw_call_report(call, &report);
}

/* Programs that probe for the largest block that fits fail often, so this falls silent. */
void cuw_usage_exhausted(size_t bytes) {
    static atomic_uint failures;
    char heading[128];
    unsigned count = ++failures;
    snprintf(heading, sizeof heading,
             "an allocation of %zu bytes failed; the largest holders of device memory are", bytes);
    if (!(count & (count - 1)))
        show(CUW_HOLDING_NOW, FEW_HOLDERS, "out-of-memory", heading);
}

static void report_growth(const cuw_holder *holder) {
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_GROWTH,
                    "the memory of one call site kept rising, to %" PRIu64 " bytes in %" PRIu64
                    " blocks",
                    holder->bytes, holder->blocks);
    report.label = holder->label;
    cuw_report_note(&report, "allocation", holder->stack, "allocated at:");
    cuw_process_submit(&report);
}

/* Growth may be meant, so it is a finding only on request. */
void cuw_usage_conclude(void) {
    cuw_holders_track(live_bytes(), true);
    show(CUW_HOLDING_AT_PEAK, SOME_HOLDERS, "peak", NULL);
    cuw_holder growing[SOME_HOLDERS];
    size_t count = gather(CUW_HOLDING_MORE_AND_MORE, growing, SOME_HOLDERS);
    if (count && !cuw_severities_asked_for(CUW_KIND_GROWTH))
        cuw_holders_write(
            "growth",
            cuw_options.summary ? "device memory kept rising at these call sites, up to" : NULL,
            growing, count);
    for (size_t i = 0; i < count && cuw_severities_asked_for(CUW_KIND_GROWTH); i++)
        report_growth(&growing[i]);
}

void cuw_usage_list_live(void) {
    show(CUW_HOLDING_NOW, MANY_HOLDERS, "signal", "the live device blocks are");
}
