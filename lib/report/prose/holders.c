/* Formats the lists of memory holders and the memory timeline. */
#include "report/prose/holders.h"
#include "base/budget.h"
#include "base/locks.h"
#include "report/log.h"
#include "report/render.h"
#include <inttypes.h>
#include <unistd.h>

/* CUW_LOCK_REPORT protects these variables. */
static char buffer[CUW_RENDER_BYTES];
static uint64_t began, due, peak_since_record;

/* The fraction is formatted by hand, because in some locales %f writes a decimal comma. */
static void add_time(cuw_text *text) {
    uint64_t now = cuw_nanoseconds();
    began = began ? began : now;
    cuw_text_add(text, ",\"time\":%" PRIu64 ".%06" PRIu64, (now - began) / 1000000000,
                 (now - began) / 1000 % 1000000);
}

static void log_holder(const char *reason, const cuw_holder *holder) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "{\"type\":\"holder\",\"reason\":\"%s\"", reason);
    add_time(&text);
    cuw_text_add(&text, ",\"bytes\":%" PRIu64 ",\"blocks\":%" PRIu64 ",\"label\":", holder->bytes,
                 holder->blocks);
    cuw_text_add_json(&text, holder->label);
    cuw_text_add(&text, ",\"stack\":");
    cuw_render_json_stack(&text, holder->stack);
    cuw_text_add(&text, "}\n");
    cuw_log_write(&text);
}

static void print_holders(const char *heading, const cuw_holder *holders, size_t count) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "==%d==cuwarden: %s:%s\n", getpid(), heading,
                 count ? "" : " nothing that cuwarden saw allocated");
    for (const cuw_holder *holder = holders; holder < holders + count; holder++) {
        cuw_text_add(&text, "%" PRIu64 " bytes in %" PRIu64 " block%s%s", holder->bytes,
                     holder->blocks, cuw_plural(holder->blocks), *holder->label ? " \"" : "");
        cuw_text_add_printable(&text, holder->label);
        cuw_text_add(&text, "%s, allocated at:\n", *holder->label ? "\"" : "");
        cuw_render_stack(&text, holder->stack);
    }
    cuw_text_print(&text);
}

typedef struct {
    const char *reason, *heading;
    const cuw_holder *holders;
    size_t count;
} listing;

static void write_listing(void *data) {
    const listing *list = data;
    for (size_t i = 0; i < list->count && cuw_log_is_open(); i++)
        log_holder(list->reason, &list->holders[i]);
    if (list->heading)
        print_holders(list->heading, list->holders, list->count);
}

void cuw_holders_write(const char *reason, const char *heading, const cuw_holder *holders,
                       size_t count) {
    cuw_render_exclusively(write_listing, &(listing){reason, heading, holders, count});
}

/* The gap between records is a fiftieth of the run time so far, so a week's run has about 900. */
void cuw_holders_track(uint64_t live_bytes, bool last) {
    const uint64_t least_apart = 1000000;
    if (!*cuw_options.log_dir)
        return;
    uint64_t now = cuw_nanoseconds();
    cuw_lock(CUW_LOCK_REPORT);
    peak_since_record = cuw_max(peak_since_record, live_bytes);
    if (now >= due || last) {
        cuw_text text = cuw_text_over(buffer, sizeof buffer);
        cuw_text_add(&text, "{\"type\":\"memory\"");
        add_time(&text);
        cuw_text_add(&text, ",\"bytes\":%" PRIu64 ",\"peak\":%" PRIu64 "}\n", live_bytes,
                     peak_since_record);
        cuw_log_write(&text);
        peak_since_record = live_bytes;
        due = now + cuw_max(least_apart, (cuw_max(now, began) - began) / 50);
    }
    cuw_unlock(CUW_LOCK_REPORT);
}
