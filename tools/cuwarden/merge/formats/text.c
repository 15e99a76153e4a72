/* Writes a run as text for a terminal. */
#include "merge/coverage.h"
#include "merge/describe.h"
#include "merge/formats/formats.h"

static void write_finding(FILE *out, const finding *found, void *context) {
    (void)context;
    describe_finding(out, escape_plain, found);
    fputs("\n", out);
    if (found->total) {
        describe_leak_total(out, found->total);
        fputs("\n\n", out);
    }
}

void format_text(FILE *out, const run_logs *run) {
    size_t i;
    json_t *gap;
    finding_each(run, SIZE_MAX, write_finding, out, NULL);
    describe_rules(out, escape_plain, run, SIZE_MAX);
    if (coverage_exists(run))
        coverage_describe(out, escape_plain, run, SIZE_MAX);
    json_array_foreach(run->gaps, i, gap) {
        fputs("INCOMPLETE: ", out);
        describe_gap(out, escape_plain, gap);
        fputs("\n", out);
    }
    fprintf(out, "cuwarden: %s: ", run_verdict(run));
    run_write_totals(out, run);
    fputs("\n", out);
}
