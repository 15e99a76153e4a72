#include "coverage.h"
#include "record.h"
#include "report/summary.h"

static void add(run_logs *run, const char *words, double count) {
    if (count >= 1 && count <= 0x1p64)
        add_to(run->unchecked, words, count);
}

void coverage_add_start(run_logs *run, const json_t *record) {
    bool on_cpu = record_is(record, "kernels", "cpu");
    run->on_cpu += on_cpu;
    add(run, "processes in which kernels did not run",
        record_is(record, "backend", "host") && !on_cpu);
}

void coverage_add_summary(run_logs *run, const json_t *record) {
    const char *name;
    json_t *count;
    for (size_t i = 0; i < CUW_COUNTERS; i++)
        if (cuw_counters[i].group == CUW_GROUP_UNCHECKED)
            add(run, cuw_counters[i].words, record_number(record, cuw_counters[i].key));
    json_object_foreach(json_object_get(record, "unchecked_calls"), name, count) {
        add(run, "calls passed unchecked", json_number_value(count));
    }
}

void coverage_write(FILE *out, const run_logs *run, const char *prefix) {
    const char *words, *separator = "not checked: ";
    json_t *count;
    if (run->on_cpu) {
        fprintf(out, "%skernels ran on the CPU in %zu process%s", prefix, run->on_cpu,
                run->on_cpu == 1 ? "" : "es");
        prefix = "; ";
    }
    json_object_foreach(run->unchecked, words, count) {
        fprintf(out, "%s%s%s %.0f", prefix, separator, words, json_number_value(count));
        prefix = "";
        separator = ", ";
    }
}
