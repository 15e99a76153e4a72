/* Checks the peak budget, and lists the call sites that hold the most device memory. */
#include "checkers/usage/usage.h"
#include "base/options/options.h"
#include "checkers/checkers.h"
#include "core/raise.h"
#include "registry/usage.h"
#include "report/prose/holders.h"
#include "report/rules/severities.h"

#include <stdatomic.h>
#include <stdio.h>

enum { FEW_HOLDERS = 5, SOME_HOLDERS = 20, MANY_HOLDERS = 200 };

__attribute__((noinline)) static void show(cuw_holding when, size_t most, const char *reason,
                                           const char *heading) {
    cuw_holder holders[MANY_HOLDERS];
    cuw_holders_write(reason, heading, holders, cuw_usage_holders(when, holders, most));
}

static uint64_t live_bytes(void) {
    return cuw_blocks_stats(CUW_SPACE_DEVICE).live_bytes;
}

void cuw_usage_checker(const cuw_event *event) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if ((event->type != CUW_EVENT_ALLOCATED && event->type != CUW_EVENT_FREED) ||
        (!cuw_options.peak_budget && !*cuw_options.log_dir))
        return;
    uint64_t live = live_bytes();
    cuw_holders_track(live, false);
    if (!cuw_options.peak_budget || live <= cuw_options.peak_budget ||
        atomic_flag_test_and_set(&reported))
        return;
    show(CUW_HOLDING_NOW, FEW_HOLDERS, "budget",
         "past the budget, the largest holders of device memory are");
    cuw_call_report(event->call, &(cuw_report){CUW_CAUSE_OVER_BUDGET, .size = live,
                                               .count = cuw_options.peak_budget});
}

/* Programs that probe for the largest block that fits fail often. So only failures number 1, 2, 4,
 * 8 and so on are shown. */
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
    cuw_raise(&(cuw_report){CUW_CAUSE_GROWTH, .label = holder->label, .stack = holder->stack,
                            .size = holder->bytes, .count = holder->blocks});
}

/* Growth may be intended, so it is a finding only if the user asks for that. */
void cuw_usage_conclude(void) {
    cuw_holders_track(live_bytes(), true);
    show(CUW_HOLDING_AT_PEAK, SOME_HOLDERS, "peak", NULL);
    cuw_holder growing[SOME_HOLDERS];
    size_t count = cuw_usage_holders(CUW_HOLDING_GROWING, growing, SOME_HOLDERS);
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
