/* `cuwarden report`: the formats that CI services read, SARIF and JUnit. */
#include "report/finding.h"
#include "whole/reports/reports.h"

/* Follows a path such as "results.0.message". */
static json_t *at(json_t *value, const char *path) {
    for (size_t length; *path; path += length + (path[length] == '.')) {
        char key[32];
        length = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)length, path);
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_get(value, key);
    }
    return value;
}

static void assert_location(json_t *location, const char *uri, int line) {
    json_t *file = at(location, "physicalLocation.artifactLocation");
    ck_assert_str_eq(text_of(file, "uri"), uri);
    ck_assert_str_eq(text_of(file, "uriBaseId"), strchr(uri, ':') ? "" : "%SRCROOT%");
    ck_assert_int_eq(number_of(at(location, "physicalLocation.region"), "startLine"), line);
}

#define STACKS(stacks) FINDING("overlap", "'stacks':{" stacks "}")
#define LEAK(frames) FINDING("leak", "'stacks':{'allocation':[" frames "]}")
#define OWN FRAME("f", "$PWD/src/own.cu", 12)
#define OUTER FRAME("main", "$PWD/src/main.c", 40)
#define WRAPPER FRAME("allocate", "$PWD/src/memory.c", 4)
#define ELSEWHERE FRAME("g", "/opt/app/lib.c", 5)
#define GLIBC "{'file':'./nptl/pthread_create.c','line':442,'module':'/lib/libc.so.6'}"
#define TOOLKIT_IN(folder) FRAME("", folder "/bin/../targets/x86_64-linux/include/cuda_fp16.hpp", 9)
#define NO_SOURCE "{'function':'f','module':'$PWD/lib/own.so','offset':9}"

static const struct {
    const char *records, *uri;
    int line;
} places[] = {
    {STACKS("'fault':[" OWN "," OUTER "]"), "src/own.cu", 12},
    {STACKS("'fault':[" FRAME("f", "$PWD/a b#.c", 3) "]"), "a%20b%23.c", 3},
    {STACKS("'fault':[" ELSEWHERE "," OWN "]"), "src/own.cu", 12},
    {STACKS("'fault':[" FRAME("", "./ompi/request.c", 3) "," OWN "]"), "src/own.cu", 12},
    {STACKS("'fault':[" FRAME("", "$PWD/build/_deps/x/y.h", 3) "," OWN "]"), "src/own.cu", 12},
    {STACKS("'device':[" TOOLKIT_IN("$PWD/env") "," OWN "],'launch':[" OUTER "]"), "src/own.cu",
     12},
    {STACKS("'device':[" TOOLKIT_IN("/opt/cuda") "],'launch':[" OUTER "]"), "src/main.c", 40},
    {STACKS("'device':[{'function':'kernel'}],'launch':[" OUTER "]"), "src/main.c", 40},
    {STACKS("'fault':[" FRAME("", "/usr/include/x.h", 3) "," ELSEWHERE "," GLIBC "]"),
     "file:///opt/app/lib.c", 5},
    {STACKS("'fault':[" NO_SOURCE "," GLIBC "]"), "lib/own.so", 1},
    {STACKS("'fault':[" GLIBC "]"), "app", 1},
    {STACKS(""), "app", 1},
    {STACKS("'fault':[" WRAPPER "," OWN "]"), "src/memory.c", 4},
    {LEAK(WRAPPER "," ELSEWHERE "," OWN "," OUTER), "src/own.cu", 12},
    {LEAK(WRAPPER "," ELSEWHERE), "src/memory.c", 4},
    {STACKS("'fault':[{'file':'../src/own.cu','line':7,'module':'$PWD/build/bin/app'}]"),
     "src/own.cu", 7},
};

TEST_CASES(sarif_puts_a_finding_on_the_users_innermost_line, 0, CUW_COUNT(places)) {
    outcome ran =
        report_of("mkdir -p src build/bin; touch src/own.cu", places[_i].records, "sarif");
    json_t *run = sarif_run(&ran);
    assert_location(at(run, "results.0.locations.0"), places[_i].uri, places[_i].line);
    ck_assert_str_eq(text_of(at(run, "results.0"), "level"), "error");
    ASSERT_LACKS(ran.output, "\"uri\":\"./nptl");
    ASSERT_LACKS(ran.output, "cuda_fp16.hpp\"},\"region");
    json_decref(run);
}

TEST_NEEDING(sarif_puts_a_kernels_overrun_in_the_kernel, RUNS_KERNELS) {
    outcome ran = report_of_overrun("sarif");
    json_t *run = sarif_run(&ran);
    assert_location(at(run, "results.0.locations.0"), "src/smooth.cu", 7);
    assert_location(at(run, "results.0.relatedLocations.0"), "src/smooth.cu", 18);
    assert_location(at(run, "results.0.relatedLocations.1"), "src/smooth.cu", 15);
    json_decref(run);
}

TEST(sarif_links_to_the_other_stacks_and_has_a_flow_for_each) {
    outcome ran = report_of(
        "",
        FINDING("double-free", "'message':'again','notes':{'free':'freed at:'},'stacks':{'fault':"
                               "[" OUTER "],'free':[" OWN "," OUTER "," GLIBC "]}"),
        "sarif");
    json_t *run = sarif_run(&ran), *result = at(run, "results.0");
    ASSERT_HAS(text_of(at(result, "message"), "text"), "again.\nfreed at: [f src/own.cu:12](1)\n");
    ck_assert_int_eq(number_of(at(result, "relatedLocations.0"), "id"), 1);
    assert_location(at(result, "relatedLocations.0"), "src/own.cu", 12);
    json_t *steps = at(result, "codeFlows.1.threadFlows.0.locations");
    ck_assert_uint_eq(json_array_size(steps), 2);
    assert_location(at(steps, "0.location"), "src/main.c", 40);
    assert_location(at(steps, "1.location"), "src/own.cu", 12);
    ck_assert_str_eq(text_of(at(steps, "1.location.message"), "text"), "freed at:");
    json_decref(run);
}

TEST(sarif_names_a_kernel_that_has_no_lines) {
    outcome ran = report_of("", STACKS("'device':[{'function':'kernel'}]"), "sarif");
    ASSERT_HAS(ran.output, ".\\nat: kernel\\n");
}

TEST(sarif_describes_every_rule) {
    char buffer[2048];
    size_t length = 0;
    for (int kind = 0; kind < CUW_KIND_COUNT; kind++)
        length += (size_t)snprintf(buffer + length, sizeof buffer - length, FINDING("%s", "'id':1"),
                                   cuw_kind_name((cuw_kind)kind));
    snprintf(buffer + length, sizeof buffer - length, FINDING("newer", "'id':1") "damaged\n");
    outcome ran = report_of("", buffer, "sarif 2>/dev/null");
    json_t *run = sarif_run(&ran), *rules = at(run, "tool.driver.rules"), *rule;
    size_t i;
    ck_assert_uint_eq(json_array_size(rules), CUW_KIND_COUNT + 2);
    json_array_foreach(rules, i, rule) {
        const char *title = text_of(at(rule, "shortDescription"), "text");
        ck_assert_int_eq(!strcmp(title, "Other finding"), !strcmp(text_of(rule, "id"), "newer"));
        ck_assert_str_ne(text_of(at(rule, "fullDescription"), "text"), "");
        ck_assert_str_ne(text_of(at(rule, "help"), "text"), "");
    }
    ck_assert_str_eq(text_of(at(rules, "0.shortDescription"), "text"), "Null pointer");
    json_decref(run);
}

TEST(braces_and_brackets_stay_text_in_sarif) {
    outcome ran = report_of(
        "",
        FINDING("leak", "'message':'{0} [a](1)','hint':'{h}','notes':{'free':'{n}'},'stacks':"
                        "{'free':[" FRAME("{lambda()#1}::operator[]", "/a.c", 1) "]}"),
        "sarif");
    json_t *run = sarif_run(&ran);
    ASSERT_HAS(text_of(at(run, "results.0.message"), "text"),
               "{{0}} \\[a\\](1).\n{{n}} [{{lambda()#1}}::operator\\[\\] /a.c:1](1)\nhint: {{h}}");
    ck_assert_str_eq(text_of(at(run, "results.0.relatedLocations.0.message"), "text"), "{{n}}");
    json_decref(run);
}

TEST(a_label_stays_text_in_sarif) {
    outcome ran = shell(PROCESS "hostile_label" QUIETLY REPORT "$WORK/in --format sarif");
    json_t *run = sarif_run(&ran);
    ASSERT_HAS(text_of(at(run, "results.0.message"), "text"),
               "<b a=\"1\">&'%s\\\\\\\\x1b\\[2J\\\\x0a\xef\xbf\xbd\\]\\]>");
    json_decref(run);
}

TEST(junit_cases_have_a_file) {
    outcome ran = report_of(
        "", STACKS("'fault':[" GLIBC "," FRAME("f", "$PWD/a<.c", 3) "]") STACKS("") "damaged\n",
        "junit");
    ASSERT_IN_ORDER(ran.output, "file=\"a&#60;.c\" line=\"3\" name=\"overlap in f ",
                    "file=\"app\" name=\"overlap\"", "file=\"a.jsonl\" name=\"the logs are");
}

TEST_NEEDING(a_label_stays_text_in_junit, XMLLINT) {
    outcome ran = shell(
        PROCESS "hostile_label" QUIETLY
                "printf '{\"type\":\"start\",\"format\":1}\\n{\"type\":\"finding\","
                "\"kind\":\"leak\",\"message\":\"\\\\uffff\"}\\n' "
                ">\"$WORK/in/$(printf 'z<\\377\\001').jsonl\"; " REPORT
                "$WORK/in --format junit -o $WORK/x" QUIETLY
                "xmllint --xpath 'concat(//@failures, count(//failure), "
                "//@message[contains(., \"live\")], //failure[@type=\"incomplete\"])' $WORK/x");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "331 byte in 1");
    ASSERT_HAS(ran.output, "<b a=\"1\">&'%s\\\\x1b[2J\\x0a\xef\xbf\xbd]]>");
    ASSERT_HAS(ran.output, "z<\\xff\\x01.jsonl");
}
