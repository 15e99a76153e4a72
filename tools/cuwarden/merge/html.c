/* A run as one page that needs no script and no other file. */
#include "describe.h"
#include "formats.h"
#include "page.h"
#include "record.h"

enum { MAX_FINDINGS = 200, OPEN_FINDINGS = 3, MAX_GAPS = 20, MAX_RULES = 200, MAX_RANGES = 16 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n<style>\n"
    ":root{color-scheme:light dark}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem;"
    "overflow-wrap:anywhere}\n"
    "h1{margin:0}h2{margin-top:2rem}p{margin:.4rem 0}summary{cursor:pointer}\n"
    ".passed{--tone:#2a9461}.failed,.error{--tone:#d63b3b}.incomplete,.warning{--tone:#c47a08}\n"
    "h1 span,summary b{color:var(--tone)}.quiet{opacity:.7}\n"
    ".card{border-left:4px solid var(--tone);background:#8881;padding:.5rem 1rem;margin:.6rem 0}\n"
    "ol,pre,td summary{font:13px/1.5 ui-monospace,monospace}ol{margin:.3rem 0}\n"
    "pre{background:#8882;padding:.4rem;margin:.2rem 0;overflow-x:auto}\n"
    "mark{background:#f5c51855;color:inherit}\n"
    "svg text{fill:currentColor;font-size:13px}.grid{stroke:#8884}\n"
    "table{border-collapse:collapse;width:100%}\n"
    "td,th{text-align:left;vertical-align:baseline;padding:.3rem .6rem;"
    "border-bottom:1px solid #8884}th,td:nth-child(-n+2){white-space:nowrap}\n"
    "</style>\n";

static void write_paragraph(FILE *out, const char *prefix, const char *text) {
    if (!*text)
        return;
    fprintf(out, "<p>%s", prefix);
    escape_markup(out, text);
    fputs("</p>\n", out);
}

static void write_finding(FILE *out, const finding *found, void *context) {
    const char *severity = found->error ? "error" : "warning";
    size_t *written = context, i;
    json_t *role;
    fprintf(out, "<details class=\"card %s\"%s><summary><b>%s: ", severity,
            (*written)++ < OPEN_FINDINGS ? " open" : "", severity);
    escape_markup(out, found->kind);
    fputs("</b> ", out);
    escape_markup(out, record_text(found->record, "message"));
    fputs("<br><span class=\"quiet\">", out);
    const json_t *location = describe_location(found);
    if (location) {
        describe_frame(out, escape_markup, location);
        fputs(" &middot; ", out);
    }
    describe_spread(out, escape_markup, found, MAX_RANGES);
    fputs("</span></summary>\n", out);
    json_array_foreach(found->roles, i, role) {
        write_paragraph(out, "", finding_note(found, role));
        page_write_stack(out, finding_stack(found, role));
    }
    write_paragraph(out, "<b>Hint:</b> ", record_text(found->record, "hint"));
    fputs("</details>\n", out);
}

static void write_rest(FILE *out, size_t count, size_t limit) {
    if (count > limit)
        fprintf(out, "<p>And %zu more, which the text format lists.</p>\n", count - limit);
}

static void write_gaps(FILE *out, const run_logs *run) {
    fputs("<h2>Incomplete</h2><div class=\"card incomplete\">\n", out);
    for (size_t i = 0; i < cuw_min(run_gaps(run), MAX_GAPS); i++) {
        fputs("<p>", out);
        describe_gap(out, escape_markup, json_array_get(run->gaps, i));
        fputs("</p>\n", out);
    }
    write_rest(out, run_gaps(run), MAX_GAPS);
    fputs("</div>\n", out);
}

void format_html(FILE *out, const run_logs *run) {
    const char *verdict = run_verdict(run);
    size_t written = 0, findings = run_errors(run) + run_warnings(run);
    fprintf(out,
            "%s<title>cuwarden: %s</title></head><body>\n"
            "<h1>cuwarden: <span class=\"%s\">%s</span></h1><p class=\"quiet\">",
            head, verdict, verdict, verdict);
    run_write_totals(out, run);
    fputs("</p>\n", out);
    if (run_gaps(run))
        write_gaps(out, run);
    fputs(findings ? "<h2>Findings</h2>\n" : "", out);
    finding_each(run, MAX_FINDINGS, write_finding, out, &written);
    write_rest(out, findings, MAX_FINDINGS);
    page_write_memory(out, run);
    if (json_object_size(run->rules)) {
        fputs("<h2>Suppressions</h2><pre>", out);
        describe_rules(out, escape_markup, run, MAX_RULES);
        fputs("</pre>\n", out);
    }
    fputs("</body></html>\n", out);
}
