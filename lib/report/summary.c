/* Keeps the counters of counters.def, and formats the summary as text and as JSON. */
#include "report/summary.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

const cuw_counter_row cuw_counters[] = {
#define COUNTER(constant, key, group, words, advice) {key, CUW_GROUP_##group, words, advice},
#include "report/counters.def"
#undef COUNTER
};

static _Atomic uint64_t counts[CUW_COUNTERS];

static struct {
    const char *_Atomic name;
    _Atomic uint64_t count;
} unchecked[256];

void cuw_count(cuw_counter counter) {
    cuw_count_many(counter, 1);
}

void cuw_count_many(cuw_counter counter, uint64_t count) {
    atomic_fetch_add_explicit(&counts[counter], count, memory_order_relaxed);
}

void cuw_count_back(cuw_counter counter) {
    atomic_fetch_sub_explicit(&counts[counter], 1, memory_order_relaxed);
}

void cuw_count_unchecked(const char *name) {
    for (size_t i = 0; i < CUW_COUNT(unchecked); i++) {
        const char *held = NULL;
        if (atomic_compare_exchange_strong(&unchecked[i].name, &held, name) || held == name) {
            unchecked[i].count++;
            return;
        }
    }
}

uint64_t cuw_counted(cuw_counter counter) {
    return counts[counter];
}

void cuw_summary_reset(void) {
    for (int i = 0; i < CUW_COUNTERS; i++)
        counts[i] = 0;
    for (size_t i = 0; i < CUW_COUNT(unchecked); i++) {
        unchecked[i].name = NULL;
        unchecked[i].count = 0;
    }
}

void cuw_summary_add_count(cuw_text *text, cuw_counter counter, uint64_t count) {
    const cuw_counter_row *row = &cuw_counters[counter];
    const char *choice = strchrnul(row->words, '{');
    cuw_text_add(text, "%" PRIu64 " %.*s", count, (int)(choice - row->words), row->words);
    if (*choice) {
        const char *form = (count == 1 ? choice : strchr(choice, '|')) + 1;
        cuw_text_add(text, "%.*s%s", (int)strcspn(form, "|}"), form, strchr(choice, '}') + 1);
    }
    if (*row->advice)
        cuw_text_add(text, " (%s)", row->advice);
}

static bool has_count(cuw_counter counter, cuw_counter_group group) {
    return cuw_counters[counter].group == group && counts[counter];
}

static void add_unchecked(cuw_text *text) {
    for (cuw_counter i = 0; i < CUW_COUNTERS; i++) {
        if (!has_count(i, CUW_GROUP_UNCHECKED))
            continue;
        cuw_text_add(text, "==%d==cuwarden: not checked: ", getpid());
        cuw_summary_add_count(text, i, counts[i]);
        cuw_text_add(text, "\n");
    }
}

static void begin_item(cuw_text *text, size_t line_start) {
    if (text->length == line_start)
        cuw_text_add(text, "==%d==cuwarden: not checked: ", getpid());
    else
        cuw_text_add(text, "; ");
}

static void add_routine(cuw_text *text) {
    enum { MOST_NAMES = 5 };
    size_t start = text->length, names = 0;
    for (cuw_counter i = 0; i < CUW_COUNTERS; i++)
        if (has_count(i, CUW_GROUP_ROUTINE)) {
            begin_item(text, start);
            cuw_summary_add_count(text, i, counts[i]);
        }
    for (; names < CUW_COUNT(unchecked) && unchecked[names].name; names++)
        if (names < MOST_NAMES) {
            uint64_t count = unchecked[names].count;
            begin_item(text, start);
            cuw_text_add(text, "%s (%" PRIu64 " time%s)", unchecked[names].name, count,
                         cuw_plural(count));
        }
    if (names > MOST_NAMES)
        cuw_text_add(text, "; and %zu more in the log", names - MOST_NAMES);
    if (text->length > start)
        cuw_text_add(text, "\n");
}

/* Errors and warnings are shown even when there are none. */
static void add_found(cuw_text *text) {
    for (cuw_counter i = 0; i < CUW_COUNTERS; i++)
        if (i <= CUW_COUNT_WARNINGS || has_count(i, CUW_GROUP_FOUND))
            cuw_text_add(text, "%s%s %" PRIu64, i ? ", " : "", cuw_counters[i].words, counts[i]);
}

static void add_checked(cuw_text *text) {
    bool any = false;
    for (cuw_counter i = 0; i < CUW_COUNTERS; i++) {
        if (!has_count(i, CUW_GROUP_CHECKED))
            continue;
        cuw_text_add(text, "%s", any ? ", " : "; checked ");
        cuw_summary_add_count(text, i, counts[i]);
        any = true;
    }
    if (!any)
        cuw_text_add(text, "; nothing was checked");
}

void cuw_summary_text(cuw_text *text, const char *remark) {
    add_unchecked(text);
    add_routine(text);
    cuw_text_add(text, "==%d==cuwarden: ", getpid());
    add_found(text);
    add_checked(text);
    cuw_text_add(text, "%s%s\n", remark ? "; " : "", remark ? remark : "");
}

void cuw_summary_json(cuw_text *text, const cuw_stats *device) {
    cuw_text_add(text, "{\"type\":\"summary\",\"peak_device_bytes\":%" PRIu64, device->peak_bytes);
    for (int i = 0; i < CUW_COUNTERS; i++)
        cuw_text_add(text, ",\"%s\":%" PRIu64, cuw_counters[i].key, counts[i]);
    cuw_text_add(text, ",\"unchecked_calls\":{");
    for (size_t i = 0; i < CUW_COUNT(unchecked) && unchecked[i].name; i++) {
        cuw_text_add(text, "%s", i ? "," : "");
        cuw_text_add_json(text, unchecked[i].name);
        cuw_text_add(text, ":%" PRIu64, unchecked[i].count);
    }
    cuw_text_add(text, "}}\n");
}
