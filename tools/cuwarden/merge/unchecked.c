/* Adds up and describes the work that a run could not check. */
#include "merge/unchecked.h"
#include "merge/record.h"
#include "report/summary.h"
#include <inttypes.h>

/* Two more keys of run->unchecked, in addition to the keys of the counters. */
static const char without_kernels[] = "processes_without_kernels";
static const char unchecked_calls[] = "unchecked_calls";

static void add(run_logs *run, const char *key, double count) {
    if (count >= 1 && count <= 0x1p64)
        add_to(run->unchecked, key, count);
}

static uint64_t total(const run_logs *run, const char *key) {
    double count = record_number(run->unchecked, key);
    return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

void unchecked_add_start(run_logs *run, const json_t *record) {
    bool on_cpu = record_is(record, "kernels", "cpu");
    run->on_cpu += on_cpu;
    add(run, without_kernels, record_is(record, "backend", "host") && !on_cpu);
}

void unchecked_add_summary(run_logs *run, const json_t *record) {
    for (size_t i = 0; i < CUW_COUNTERS; i++)
        if (cuw_counters[i].group == CUW_GROUP_UNCHECKED ||
            cuw_counters[i].group == CUW_GROUP_ROUTINE)
            add(run, cuw_counters[i].key, record_number(record, cuw_counters[i].key));
    const char *name;
    json_t *calls = json_object_get(record, unchecked_calls), *count;
    json_object_foreach(calls, name, count) add(run, unchecked_calls, json_number_value(count));
}

static void add_processes(cuw_text *line, const char *what, uint64_t count, const char *advice) {
    if (count)
        cuw_text_add(line, "%s%s in %" PRIu64 " process%s%s", line->length ? "; " : "", what, count,
                     count == 1 ? "" : "es", advice);
}

void unchecked_write(FILE *out, const run_logs *run, const char *prefix) {
    char buffer[4096];
    cuw_text line = cuw_text_over(buffer, sizeof buffer);
    add_processes(&line, "kernels ran on the CPU", run->on_cpu, "");
    add_processes(&line, "kernels did not run", total(run, without_kernels), " (--cpu runs them)");
    const char *separator = line.length ? "; not checked: " : "not checked: ";
    for (cuw_counter i = 0; i < CUW_COUNTERS; i++) {
        uint64_t count = total(run, cuw_counters[i].key);
        if (!count)
            continue;
        cuw_text_add(&line, "%s", separator);
        cuw_summary_add_count(&line, i, count);
        separator = ", ";
    }
    uint64_t others = total(run, unchecked_calls);
    if (others)
        cuw_text_add(&line, "%s%" PRIu64 " operation%s that the logs name under %s", separator,
                     others, cuw_plural(others), unchecked_calls);
    if (line.length)
        fprintf(out, "%s%s", prefix, buffer);
}
