#include "report/summary.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

const cuw_counter_row cuw_counters[] = {
#define COUNTER(constant, key, group, words) {key, CUW_GROUP_##group, words},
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

/* Errors and warnings are shown even when there are none. */
static void add_group(cuw_text *text, cuw_counter_group group, const char *title) {
    bool any = false;
    for (int i = 0; i < CUW_COUNTERS; i++) {
        if (cuw_counters[i].group != group || (!counts[i] && i > CUW_COUNT_WARNINGS))
            continue;
        if (!any)
            cuw_text_add(text, "==%d==cuwarden: %s", getpid(), title);
        cuw_text_add(text, "%s %s %" PRIu64, any ? "," : ":", cuw_counters[i].words, counts[i]);
        any = true;
    }
    cuw_text_add(text, "%s", any ? "\n" : "");
}

void cuw_summary_text(cuw_text *text, const char *backend) {
    add_group(text, CUW_GROUP_CHECKED, "checked");
    add_group(text, CUW_GROUP_UNCHECKED, "not checked");
    for (size_t i = 0; i < CUW_COUNT(unchecked) && unchecked[i].name; i++) {
        if (!i)
            cuw_text_add(text, "==%d==cuwarden: passed unchecked", getpid());
        cuw_text_add(text, "%s %s %" PRIu64, i ? "," : ":", unchecked[i].name, unchecked[i].count);
    }
    cuw_text_add(text, "%s", unchecked[0].name ? "\n" : "");
    add_group(text, CUW_GROUP_FOUND, backend);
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
