/* The table of report formats. */
#include "merge/formats/formats.h"

const report_format report_formats[] = {
    {"text", format_text},
    {"junit", format_junit},
    {"sarif", format_sarif},
    {"html", format_html},
    {"suppressions", format_suppressions},
    {"lcov", format_lcov},
    {NULL, NULL},
};
