/* Device memory in the HTML page: a chart for the processes with the highest peaks, and tables of
 * the call sites that held the memory. */
#include "merge/describe.h"
#include "merge/page/page.h"
#include "merge/place.h"
#include "merge/record.h"
#include <string.h>

enum { MAX_HOLDERS = 20 };

static json_t *records_of(const run_profile *profile, const char *type) {
    json_t *records = must(json_array());
    for (const char *line = profile->lines; line && *line;) {
        size_t length = strcspn(line, "\n");
        json_t *record = record_parse(line, length, NULL);
        if (record_is(record, "type", type))
            append(records, json_incref(record));
        json_decref(record);
        line += length + (line[length] != '\0');
    }
    return records;
}

static void write_chart(FILE *out, const run_logs *run) {
    json_t *samples[RUN_PROFILES];
    for (int i = 0; i < RUN_PROFILES; i++)
        samples[i] = records_of(&run->profiles[i], "memory");
    page_write_chart(out, samples);
    for (int i = 0; i < RUN_PROFILES; i++)
        json_decref(samples[i]);
}

static void write_legend(FILE *out, const run_logs *run) {
    for (int i = 0; i < RUN_PROFILES && run->profiles[i].process; i++) {
        fprintf(out, "<div><span class=\"curve%d\">&#9632;</span> ", i);
        describe_process(out, escape_markup, run->profiles[i].process);
        fputs(": peak ", out);
        describe_size(out, run->profiles[i].peak);
        fputs("</div>\n", out);
    }
    if (run->logs > RUN_PROFILES)
        fprintf(out, "<p class=\"quiet\">The highest peaks among %zu logs.</p>\n", run->logs);
}

static void write_holder(FILE *out, const json_t *holder) {
    const json_t *stack = json_object_get(holder, "stack");
    fputs("<tr><td>", out);
    describe_size(out, record_number(holder, "bytes"));
    fprintf(out, "</td><td>%.0f</td><td>", record_number(holder, "blocks"));
    escape_markup(out, record_text(holder, "label"));
    fputs("</td><td>", out);
    if (json_array_size(stack)) {
        fputs("<details><summary>", out);
        describe_frame(out, escape_markup, place_in_stack(stack));
        fputs("</summary>", out);
        page_write_stack(out, stack);
        fputs("</details>", out);
    }
    fputs("</td></tr>\n", out);
}

/* If the log has several lists of holders for one reason, only the last is shown. */
static void write_holders(FILE *out, const run_profile *profile, const json_t *holders,
                          const char *reason, const char *when) {
    double time = 0;
    size_t shown = 0, i;
    json_t *holder;
    json_array_foreach(holders, i, holder) {
        if (record_is(holder, "reason", reason))
            time = record_number(holder, "time");
    }
    json_array_foreach(holders, i, holder) {
        bool current = record_number(holder, "time") > time - 0.01 || !strcmp(reason, "peak");
        if (!record_is(holder, "reason", reason) || !current || shown == MAX_HOLDERS)
            continue;
        if (!shown++) {
            fprintf(out, "<h3>Held %s, in ", when);
            describe_process(out, escape_markup, profile->process);
            fputs("</h3><table><tr><th>Size</th><th>Blocks</th><th>Label</th>"
                  "<th>Allocated at</th></tr>\n",
                  out);
        }
        write_holder(out, holder);
    }
    fputs(shown ? "</table>\n" : "", out);
}

void page_write_memory(FILE *out, const run_logs *run) {
    const run_profile *highest = run->profiles;
    if (!highest->process)
        return;
    fputs("<h2>Device memory</h2>\n", out);
    write_chart(out, run);
    write_legend(out, run);
    json_t *holders = records_of(highest, "holder");
    write_holders(out, highest, holders, "peak", "at the peak");
    write_holders(out, highest, holders, "out-of-memory", "when memory ran out");
    write_holders(out, highest, holders, "budget", "when the budget was passed");
    write_holders(out, highest, holders, "signal", "at the signal");
    json_decref(holders);
}
