/* Makes logs for the tests of `cuwarden report`, and reads its SARIF. */
#ifndef TESTS_WHOLE_REPORTS_REPORTS_H
#define TESTS_WHOLE_REPORTS_REPORTS_H

#include "whole/twins.h"

#define RUNS_KERNELS (NEEDS_RUN | HOST_BACKEND)
#define REPORT "$BUILD/bin/cuwarden report "
#define PROCESS "CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/in $BUILD/tests/process "
#define ON_CPU "$BUILD/bin/cuwarden run --cpu --log-dir=$WORK/in "
#define QUIETLY " >/dev/null 2>&1; "

/* Records for report_of. */
#define FINDING(kind, members) "{'type':'finding','kind':'" kind "'," members "}\n"
#define FRAME(function, file, line) "{'function':'" function "','file':'" file "','line':" #line "}"

/* Runs `setup` and then the report in $WORK, on a complete log of the program $WORK/app. The
 * records have single quotes for double ones, and the shell expands them: $PWD is $WORK without
 * links. */
static inline outcome report_of(const char *setup, const char *records, const char *format) {
    return shell("cd -P $WORK; %s\ntr \"'\" '\"' >a.jsonl <<END\n"
                 "{'type':'start','format':1,'host':'n1','pid':7,'program':'$PWD/app'}\n"
                 "%s{'type':'summary'}\nEND\n" REPORT "a.jsonl --format %s",
                 setup, records, format);
}

/* Builds a kernel's overrun in a folder beside its source, which has a byte order mark and CRLF. */
static inline outcome report_of_overrun(const char *format) {
    return shell("mkdir $WORK/src $WORK/build; sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' "
                 "docs/examples/smooth.cu >$WORK/src/smooth.cu; cd $WORK/build; "
                 "$NVCC -g -lineinfo -cudart shared -L$CUDA_LIB -Xlinker -rpath,$CUDA_LIB "
                 "../src/smooth.cu" QUIETLY ON_CPU "./a.out" QUIETLY "cd ..; " REPORT
                 "in --format %s",
                 format);
}

/* The caller owns the result. */
static inline json_t *sarif_run(const outcome *ran) {
    json_error_t error;
    json_t *sarif = json_loads(ran->output, JSON_REJECT_DUPLICATES, &error);
    ck_assert_msg(sarif, "%s in: %.2000s", error.text, ran->output);
    ck_assert_str_eq(text_of(sarif, "version"), "2.1.0");
    json_t *run = json_incref(json_array_get(json_object_get(sarif, "runs"), 0));
    json_decref(sarif);
    return run;
}

/* The parts end with null. */
static inline void assert_in_order(const char *text, const char *const *parts) {
    for (; *parts; parts++) {
        ASSERT_HAS(text, *parts);
        text = strstr(text, *parts) + strlen(*parts);
    }
}

#define ASSERT_IN_ORDER(text, ...) assert_in_order(text, (const char *const[]){__VA_ARGS__, NULL})

#endif
