/* Device memory in the HTML page: a chart for the processes with the highest peaks, and holders. */
#include "describe.h"
#include "page.h"
#include "record.h"
#include <string.h>

enum { COLUMNS = 420, WIDTH = 2 * COLUMNS, HEIGHT = 200, LEFT = 90, TOP = 12, MAX_HOLDERS = 20 };

static const char *const colours[RUN_PROFILES] = {"#2f6fd0", "#d9730d", "#2a9461", "#a254c8",
                                                  "#8a8a8a"};

static void write_size(FILE *out, double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < CUW_COUNT(units); unit++)
        bytes /= 1024;
    fprintf(out, "%.*f %s", unit > 0, bytes, units[unit]);
}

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

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double largest(const json_t *samples, const char *key, double least) {
    for (size_t i = 0; i < json_array_size(samples); i++)
        least = larger(least, record_number(json_array_get(samples, i), key));
    return least;
}

/* Each column of the chart shows its highest value and its last, so that no spike is lost. */
static void write_curve(FILE *out, const json_t *samples, double end, double top, int nth) {
    struct {
        double highest, last;
        bool used;
    } columns[COLUMNS + 1] = {0};
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        int at = (int)(record_number(sample, "time") / end * COLUMNS);
        columns[at].last = record_number(sample, "bytes");
        columns[at].highest =
            larger(columns[at].highest, larger(columns[at].last, record_number(sample, "peak")));
        columns[at].used = true;
    }
    fprintf(out, "<path fill=\"none\" stroke-width=\"1.5\" stroke=\"%s\" d=\"M0 %d", colours[nth],
            HEIGHT);
    for (int at = 0; at <= COLUMNS; at++)
        if (columns[at].used)
            fprintf(out, "H%dV%.0fV%.0f", at * WIDTH / COLUMNS,
                    HEIGHT * (1 - columns[at].highest / top),
                    HEIGHT * (1 - columns[at].last / top));
    fputs("\"/>\n", out);
}

static void write_axes(FILE *out, double end, double top) {
    for (int step = 0; step <= 4; step++) {
        int y = HEIGHT - step * HEIGHT / 4;
        fprintf(out,
                "<path class=\"grid\" d=\"M0 %dH%d\"/>"
                "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.3g s</text>"
                "<text x=\"-8\" y=\"%d\" text-anchor=\"end\">",
                y, WIDTH, step * WIDTH / 4, HEIGHT + 20, end * step / 4, y + 4);
        write_size(out, top * step / 4);
        fputs("</text>\n", out);
    }
}

static void write_chart(FILE *out, const run_logs *run) {
    json_t *samples[RUN_PROFILES];
    double end = 1e-6, top = 1;
    size_t count = 0;
    for (int i = 0; i < RUN_PROFILES; i++) {
        samples[i] = records_of(&run->profiles[i], "memory");
        end = largest(samples[i], "time", end);
        top = largest(samples[i], "bytes", largest(samples[i], "peak", top));
        count += json_array_size(samples[i]);
    }
    if (count) {
        fprintf(out,
                "<svg role=\"img\" aria-label=\"Device memory over time\" "
                "viewBox=\"%d %d %d %d\">\n",
                -LEFT, -TOP, LEFT + WIDTH + 40, TOP + HEIGHT + 30);
        write_axes(out, end, top);
    }
    for (int i = RUN_PROFILES; i--;) {
        if (json_array_size(samples[i]))
            write_curve(out, samples[i], end, top, i);
        json_decref(samples[i]);
    }
    fputs(count ? "</svg>\n" : "", out);
}

static void write_legend(FILE *out, const run_logs *run) {
    for (int i = 0; i < RUN_PROFILES && run->profiles[i].process; i++) {
        fprintf(out, "<div><span style=\"color:%s\">&#9632;</span> ", colours[i]);
        describe_process(out, escape_markup, run->profiles[i].process);
        fputs(": peak ", out);
        write_size(out, run->profiles[i].peak);
        fputs("</div>\n", out);
    }
    if (run->logs > RUN_PROFILES)
        fprintf(out, "<p class=\"quiet\">The highest peaks among %zu logs.</p>\n", run->logs);
}

static void write_holder(FILE *out, const json_t *holder) {
    const json_t *stack = json_object_get(holder, "stack");
    fputs("<tr><td>", out);
    write_size(out, record_number(holder, "bytes"));
    fprintf(out, "</td><td>%.0f</td><td>", record_number(holder, "blocks"));
    escape_markup(out, record_text(holder, "label"));
    fputs("</td><td>", out);
    if (json_array_size(stack)) {
        fputs("<details><summary>", out);
        describe_frame(out, escape_markup, json_array_get(stack, 0));
        fputs("</summary>", out);
        page_write_stack(out, stack);
        fputs("</details>", out);
    }
    fputs("</td></tr>\n", out);
}

/* Of several lists for one reason, the last is shown. */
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
