/* Writes a run as JUnit XML, with a test case for each finding and one for whether the logs are
 * complete. */
#include "merge/describe.h"
#include "merge/formats/formats.h"
#include "merge/place.h"
#include "merge/record.h"

/* CI services merge test cases that have the same name, so a name that recurs is numbered. */
static void write_name(FILE *out, const finding *found, json_t *names) {
    const json_t *frame = place_of_finding(found).frame;
    json_t *name = must(json_sprintf("%s %s:%.0f", found->kind, record_text(frame, "function"),
                                     record_number(frame, "line")));
    add_to(names, json_string_value(name), 1);
    double number = record_number(names, json_string_value(name));
    json_decref(name);
    escape_markup(out, found->kind);
    if (frame) {
        fputs(" in ", out);
        describe_frame(out, escape_markup, frame);
    }
    if (number > 1)
        fprintf(out, " (%.0f)", number);
}

/* Writes a <testcase> tag, up to the opening quote of its name. */
static void begin_case(FILE *out, place where) {
    fputs("<testcase classname=\"cuwarden\"", out);
    if (*where.path) {
        fputs(" file=\"", out);
        escape_markup(out, where.path);
        fputs("\"", out);
    }
    if (where.line)
        fprintf(out, " line=\"%d\"", where.line);
    fputs(" name=\"", out);
}

static void write_finding(FILE *out, const finding *found, void *names) {
    begin_case(out, place_of_finding(found));
    write_name(out, found, names);
    if (found->error) {
        fputs("\"><failure type=\"", out);
        escape_markup(out, found->kind);
        fputs("\" message=\"", out);
        escape_markup(out, record_text(found->record, "message"));
    }
    fputs(found->error ? "\">" : "\"><system-out>", out);
    describe_finding(out, escape_markup, found);
    fprintf(out, "</%s></testcase>\n", found->error ? "failure" : "system-out");
}

static void write_completeness(FILE *out, const run_logs *run) {
    size_t i;
    json_t *gap;
    begin_case(out, (place){.path = place_path(record_text(json_array_get(run->gaps, 0), "path"))});
    fputs("the logs are complete\">", out);
    if (run_gaps(run))
        fputs("<failure type=\"incomplete\" message=\"the run was not checked in full\">", out);
    json_array_foreach(run->gaps, i, gap) {
        describe_gap(out, escape_markup, gap);
        fputs("\n", out);
    }
    fprintf(out, "%s</testcase>\n", run_gaps(run) ? "</failure>" : "");
}

void format_junit(FILE *out, const run_logs *run) {
    json_t *names = must(json_object());
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "<testsuite name=\"cuwarden\" tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n",
            run_errors(run) + run_warnings(run) + 1, run_errors(run) + (run_gaps(run) > 0));
    finding_each(run, SIZE_MAX, write_finding, out, names);
    write_completeness(out, run);
    fputs("<system-out>", out);
    describe_rules(out, escape_markup, run, SIZE_MAX);
    run_write_totals(out, run);
    fputs("</system-out>\n</testsuite>\n</testsuites>\n", out);
    json_decref(names);
}
