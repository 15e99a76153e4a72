/* `cuwarden report`: the HTML page. */
#include "whole/reports/reports.h"

static outcome page_of_run(const char *program) {
    return shell(ON_CPU "$BUILD/%s" QUIETLY REPORT "$WORK/in --format html", program);
}

TEST_NEEDING(the_page_shows_a_kernels_line_and_its_overrun, RUNS_KERNELS) {
    outcome ran = report_of_overrun("html");
    ASSERT_IN_ORDER(ran.output, "<code>out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;</code>",
                    "block of 4000 bytes", "access outside: bytes 4000 to 4003",
                    "<mark><i>7</i>        out[i] = ");
}

TEST_NEEDING(the_page_shows_both_threads_of_a_race, RUNS_KERNELS) {
    outcome ran = page_of_run("tests/features barrier_is_missing bug");
    ASSERT_IN_ORDER(ran.output, "shared array of 384 bytes", "access inside: bytes 0 to 3",
                    "<section>", "</i>    data[threadIdx.x] = tile[95 - threadIdx.x];",
                    "</section><section>", "</i>    tile[threadIdx.x] = data[threadIdx.x];</mark>",
                    "</section></div>", "launched at:");
}

TEST_NEEDING(the_page_shows_both_streams_of_a_race, RUNS_KERNELS) {
    outcome ran = page_of_run("tests/accesses-shared kernels_in_two_streams bug");
    ASSERT_IN_ORDER(ran.output, "<section>", "(values, !bug, 2);</mark>", "makes its access at",
                    "</section><section>", "(values, 0, 2);</mark>", "makes its access at",
                    "</section></div>", "allocated at:");
}

TEST(the_one_kernel_of_a_stream_race_is_put_on_neither_side) {
    outcome ran = report_of(
        "",
        FINDING("stream-race", "'stacks':{'fault':[],'earlier':[],'device':[{'function':'k'}]}"),
        "html");
    ASSERT_IN_ORDER(ran.output, "</section></div>", "<li>k</li>");
}

#define ACCESS(bytes, offset, size) \
    FINDING("overlap",              \
            "'size':" #size ",'object':{'what':'<a>','bytes':" #bytes ",'offset':" #offset "}")
#define COLUMNS(a, b, c) "minmax(0," #a "fr) minmax(0," #b "fr) minmax(0," #c "fr)"

static const struct {
    const char *records, *columns, *block, *access, *key;
} pictures[] = {
    {ACCESS(100, 75, 50), COLUMNS(75, 25, 25), "1/span 2", "\"outside\" style=\"grid-column:3",
     "inside: bytes 75 to 99</span> <span><i class=\"outside\"></i>access outside: bytes 100 to "
     "124"},
    {ACCESS(1000, -1, 1), COLUMNS(2, 0, 100), "2/span 2", "\"outside\" style=\"grid-column:1",
     "outside: byte -1<"},
    {ACCESS(100, 10, 20), COLUMNS(10, 20, 70), "1/span 3", "\"inside\" style=\"grid-column:2",
     "inside: bytes 10 to 29<"},
    {ACCESS(8, 8000000000, 4), COLUMNS(100, 100, 50), "1/span 1",
     "\"outside\" style=\"grid-column:3", "outside: bytes 8000000000 to 8000000003<"},
};

TEST_CASES(an_access_is_drawn_against_its_block, 0, CUW_COUNT(pictures)) {
    outcome ran = report_of("", pictures[_i].records, "html");
    ASSERT_IN_ORDER(ran.output, pictures[_i].columns, pictures[_i].block, pictures[_i].access,
                    "&#60;a&#62; of ", pictures[_i].key);
}

TEST(a_log_without_the_blocks_size_gets_no_picture) {
    outcome ran = report_of("", FINDING("overlap", "'offset':0,'size':8"), "html");
    ASSERT_HAS(ran.output, "error: overlap");
    ASSERT_LACKS(ran.output, "<figure>");
}

static const struct {
    const char *setup, *html;
} sources[] = {
    {"printf '\\357\\273\\277a\\r\\nb <i>&\\r\\nc' >a.c",
     "<span><i>1</i>a</span><mark><i>2</i>b &#60;i&#62;&#38;</mark><span><i>3</i>c</span></pre>"},
    {"printf '\\ta\\n\\t\\tb\\n\\n' >a.c", "<i>1</i>a</span><mark><i>2</i>    b</mark>"},
    {"printf '\\n\\351\\033\\n' >a.c", "<i>2</i>\\xe9\\x1b</mark>"},
    {"printf '\\nx%237sy\\303\\251z\\nc' >a.c", " y...</mark><span><i>3</i>c<"},
    {"echo shorter >a.c", "(source not found)"},
    {"mkfifo a.c", "(source not found)"},
    {"", "a.c:2 <span class=\"quiet\">(source not found)"},
};

TEST_CASES(source_is_quoted_as_text_or_said_to_be_missing, 0, CUW_COUNT(sources)) {
    outcome ran =
        report_of(sources[_i].setup,
                  FINDING("leak", "'stacks':{'fault':[" FRAME("f", "a.c", 2) "]}"), "html");
    ASSERT_HAS(ran.output, sources[_i].html);
}

static const struct {
    const char *sample, *step, *top, *time_step, *end;
} axes[] = {
    {"'time':0.0687,'bytes':13000", ">5 KiB<", ">15 KiB<", ">20 ms<", ">80 ms<"},
    {"'time':3601,'bytes':1300000000", ">0.5 GiB<", ">1.5 GiB<", ">1000 s<", ">4000 s<"},
    {"'time':1,'bytes':3", ">1 bytes<", ">5 bytes<", ">0.2 s<", ">1 s<"},
};

TEST_CASES(axis_ticks_are_round, 0, CUW_COUNT(axes)) {
    char record[100];
    snprintf(record, sizeof record, "{'type':'memory',%s}\n", axes[_i].sample);
    outcome ran = report_of("", record, "html");
    ASSERT_IN_ORDER(ran.output, axes[_i].step, axes[_i].top, axes[_i].time_step, axes[_i].end);
}

TEST_NEEDING(a_browser_shows_findings_source_and_memory, CHROMIUM) {
    outcome ran = shell(
        "for s in hostile_label peaks; do " PROCESS "$s" QUIETLY "done; " REPORT
        "$WORK/in --format html -o $WORK/r.html; HOME=$WORK chromium --headless --disable-gpu "
        "--disable-quic --no-first-run --disable-background-networking --disable-component-update "
        "--disable-sync --user-data-dir=$WORK/profile $([ $(id -u) = 0 ] && echo --no-sandbox) "
        "--dump-dom file://$WORK/r.html 2>/dev/null");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "&lt;b a=\"1\"&gt;&amp;'%s");
    ASSERT_LACKS(ran.output, "<b a=");
    ASSERT_HAS(ran.output, "<mark>");
    ASSERT_HAS(strstr(ran.output, "<mark>"), "cuw_");
    ASSERT_HAS(ran.output, "\"></path>\n</svg>");
    ASSERT_HAS(ran.output, "peak 12.7 KiB");
    ASSERT_HAS(ran.output, "<td>8.8 KiB</td><td>1</td><td>large</td>");
}

TEST(the_page_stays_small_for_many_logs_and_findings) {
    outcome ran =
        shell("for i in $(seq 2000); do printf '{\"type\":\"start\",\"format\":1,"
              "\"host\":\"n1\",\"pid\":7}\\n{\"type\":\"finding\",\"kind\":\"overlap\"}\\n"
              "{\"type\":\"finding\",\"kind\":\"leak\",\"label\":\"%%s\",\"bytes\":%%s,"
              "\"blocks\":1}\\n' $i $i >$WORK/$i.jsonl; done; " REPORT "$WORK --format html");
    ASSERT_IN_ORDER(ran.output, "logs 2000, errors 2001", "n1 pid 7 and 1984 more",
                    "leaked in total: 2001000 bytes", "And 1801 more");
    ck_assert_uint_lt(strlen(ran.output), 64 * CUW_KIB);
}
