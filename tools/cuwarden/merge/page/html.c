/* Writes a run as one HTML page that needs no script and no other file. */
#include "merge/coverage.h"
#include "merge/describe.h"
#include "merge/formats/formats.h"
#include "merge/page/page.h"

enum { MAX_FINDINGS = 200, OPEN_FINDINGS = 3, MAX_GAPS = 20, MAX_RULES = 200, MAX_KERNELS = 200 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n<style>\n"
    ":root{color-scheme:light dark;background:Canvas}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem;"
    "overflow-wrap:anywhere}\n"
    "h1{margin:0}h2{margin-top:2rem}p{margin:.4rem 0}summary{cursor:pointer}\n"
    ".passed{--tone:#2a9461}.failed,.error{--tone:#d63b3b}.incomplete,.warning{--tone:#c47a08}\n"
    "h1 span,summary b{color:var(--tone)}.quiet{opacity:.7}\n"
    ".card{border-left:4px solid var(--tone);background:#8881;padding:.5rem 1rem;margin:.6rem 0}\n"
    "ol,pre,code,td summary{font:13px/1.5 ui-monospace,monospace}\n"
    "ol{margin:.3rem 0;padding-left:4ch}\n"
    "pre{background:#8882;padding:.4rem;margin:.2rem 0;overflow-x:auto}\n"
    ".source{padding:.3rem 0;white-space:pre-wrap}\n"
    ".source>*{display:block;padding:0 1ch 0 8ch;text-indent:-8ch}\n"
    ".source i{display:inline-block;min-width:5ch;margin-right:1ch;text-align:right;text-indent:0;"
    "font-style:normal;opacity:.6;user-select:none}\n"
    "mark{background:#f5c51855;color:inherit}\n"
    "summary code{display:block;margin-top:.2rem}[open]>summary code{display:none}\n"
    ".sides{display:grid;gap:.6rem;margin:.6rem 0;"
    "grid-template-columns:repeat(auto-fit,minmax(min(24rem,100%),1fr))}\n"
    ".sides section{border:1px solid #8885;padding:.4rem .6rem}.sides h3{margin:0;font-size:1em}\n"
    "figure{margin:.7rem 0;max-width:40rem;font-size:13px}.bars{display:grid;row-gap:2px}\n"
    ".bars>*{grid-row:2;min-height:.8rem}\n"
    ".bars .block{grid-row:1;display:flex;justify-content:space-between;padding:0 .3rem}\n"
    ".block{background:#8885}.inside{background:#2f6fd0}.outside{background:#d63b3b}\n"
    "figcaption{margin-top:.2rem}figcaption span{display:inline-block;margin-right:1em}\n"
    "figcaption i{display:inline-block;width:.8em;height:.8em;margin-right:.4em}\n"
    ".chart{padding:.6rem 1.6rem 2rem 4.8rem}svg{overflow:visible;display:block}\n"
    "svg text{fill:currentColor;font-size:12px}line{stroke:#8884}\n"
    "path{fill:none;stroke:currentColor;stroke-width:1.5;vector-effect:non-scaling-stroke}\n"
    ".curve0{color:#2f6fd0}.curve1{color:#d9730d}.curve2{color:#2a9461}.curve3{color:#a254c8}"
    ".curve4{color:#8a8a8a}\n"
    "table{border-collapse:collapse;width:100%}\n"
    "td,th{text-align:left;vertical-align:baseline;padding:.3rem .6rem;"
    "border-bottom:1px solid #8884}th,td:nth-child(-n+2){white-space:nowrap}\n"
    "@media(max-width:40rem){body{margin:1rem auto;padding:0 .5rem}.card{padding:.5rem}"
    ".source{margin-left:-4ch}td,th{padding:.3rem}"
    "tr{display:grid;grid-template-columns:6.5rem 4.5rem 1fr}tr>:last-child{grid-column:1/4}"
    "tr>:not(:last-child){border:0;padding-bottom:0}}\n"
    "</style>\n";

static void write_finding(FILE *out, const finding *found, void *context) {
    size_t *written = context;
    page_write_finding(out, found, (*written)++ < OPEN_FINDINGS);
    if (found->total) {
        fputs("<p><b>", out);
        describe_leak_total(out, found->total);
        fputs("</b></p>\n", out);
    }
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
    if (coverage_exists(run)) {
        fputs("<h2>Coverage</h2><pre>", out);
        coverage_describe(out, escape_markup, run, MAX_KERNELS);
        fputs("</pre>\n", out);
    }
    page_write_memory(out, run);
    if (json_object_size(run->rules)) {
        fputs("<h2>Suppressions</h2><pre>", out);
        describe_rules(out, escape_markup, run, MAX_RULES);
        fputs("</pre>\n", out);
    }
    fputs("</body></html>\n", out);
}
