/* Keeps the severity that the options give to each kind of finding. */
#include "report/rules/severities.h"
#include "base/options/options.h"
#include <string.h>

enum { DEFAULT_SEVERITY = 0, OFF = -1 };

static int severities[CUW_KIND_COUNT];

bool cuw_severities_load(cuw_text *error) {
    char copy[PATH_MAX], *rest;
    int severity = DEFAULT_SEVERITY;
    memcpy(copy, cuw_options.severities, sizeof copy);
    for (const char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        cuw_kind kind = cuw_kind_named(word);
        if (strchr(word, '=')) {
            severity = !strcmp(word, "error=")     ? CUW_SEVERITY_ERROR
                       : !strcmp(word, "warning=") ? CUW_SEVERITY_WARNING
                                                   : OFF;
        } else if (kind == CUW_KIND_COUNT) {
            cuw_text_add(error, "\"%.80s\" is not a kind of finding", word);
            return false;
        } else {
            severities[kind] = severity;
        }
    }
    return true;
}

bool cuw_severities_asked_for(cuw_kind kind) {
    return severities[kind] > DEFAULT_SEVERITY;
}

bool cuw_severities_is_on(cuw_kind kind) {
    return severities[kind] != OFF;
}

bool cuw_severities_apply(cuw_report *report) {
    if (cuw_severities_asked_for(report->kind))
        report->severity = (cuw_severity)severities[report->kind];
    return cuw_severities_is_on(report->kind);
}
