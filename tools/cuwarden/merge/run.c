/* Creates and destroys the merged state of a run, and gives its totals and verdict. */
#include "merge/run.h"
#include "merge/formats/escape.h"
#include "merge/record.h"
#include "merge/unchecked.h"
#include <stdarg.h>
#include <stdlib.h>

run_logs run_create(void) {
    return (run_logs){.entries = {must(json_object()), must(json_object())},
                      .rules = must(json_object()),
                      .needed = must(json_object()),
                      .gaps = must(json_array()),
                      .unchecked = must(json_object()),
                      .files = must(json_object()),
                      .lines = must(json_object()),
                      .kernels = must(json_object())};
}

static void drop(run_profile *profile) {
    json_decref(profile->process);
    free(profile->lines);
}

void run_destroy(run_logs *run) {
    json_decref(run->entries[0]);
    json_decref(run->entries[1]);
    json_decref(run->rules);
    json_decref(run->needed);
    json_decref(run->suppression_file);
    free(run->old_suppressions);
    json_decref(run->gaps);
    json_decref(run->unchecked);
    json_decref(run->files);
    json_decref(run->lines);
    json_decref(run->kernels);
    for (int i = 0; i < RUN_PROFILES; i++)
        drop(&run->profiles[i]);
}

void run_add_gap(run_logs *run, const char *path, const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    append(run->gaps,
           json_pack("{s:o,s:o}", "path", escape_json(path), "reason", escape_json(reason)));
}

void run_add_profile(run_logs *run, run_profile profile) {
    json_incref(profile.process);
    for (run_profile *at = run->profiles; at < run->profiles + RUN_PROFILES; at++) {
        if (at->process && at->peak >= profile.peak)
            continue;
        run_profile lower = *at;
        *at = profile;
        profile = lower;
    }
    drop(&profile);
}

size_t run_errors(const run_logs *run) {
    return json_object_size(run->entries[0]);
}

size_t run_warnings(const run_logs *run) {
    return json_object_size(run->entries[1]);
}

size_t run_gaps(const run_logs *run) {
    return json_array_size(run->gaps);
}

const char *run_verdict(const run_logs *run) {
    return run_errors(run) ? "failed" : run_gaps(run) ? "incomplete" : "passed";
}

void run_write_totals(FILE *out, const run_logs *run) {
    fprintf(out, "logs %zu, errors %zu, warnings %zu, incomplete %zu", run->logs, run_errors(run),
            run_warnings(run), run_gaps(run));
    unchecked_write(out, run, "; ");
}
