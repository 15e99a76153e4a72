/* The formats in which a report can be written. */
#ifndef CUWARDEN_MERGE_FORMATS_FORMATS_H
#define CUWARDEN_MERGE_FORMATS_FORMATS_H

#include "merge/run.h"

typedef void format_function(FILE *out, const run_logs *run);
format_function format_text, format_junit, format_sarif, format_html, format_suppressions,
    format_lcov;

typedef struct {
    const char *name;
    format_function *write;
} report_format;

/* The first format is the default. An entry with a null name ends the list. */
extern const report_format report_formats[];

#endif
