#include "report/severities.h"
#include "base/options.h"
#include <string.h>

enum { AS_IT_COMES = 0, OFF = -1 };

static int severities[CUW_KIND_COUNT];

static bool set_all(const char *kinds, int severity, cuw_text *error) {
    char copy[PATH_MAX], *rest;
    memcpy(copy, kinds, sizeof copy);
    for (const char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        cuw_kind kind = cuw_kind_named(name);
        if (kind == CUW_KIND_COUNT || (severities[kind] && severities[kind] != severity)) {
            cuw_text_add(error, "\"%.80s\" %s", name,
                         kind == CUW_KIND_COUNT ? "is no kind of finding"
                                                : "is given two severities");
            return false;
        }
        severities[kind] = severity;
    }
    return true;
}

bool cuw_severities_load(cuw_text *error) {
    return set_all(cuw_options.error, CUW_SEVERITY_ERROR, error) &&
           set_all(cuw_options.warning, CUW_SEVERITY_WARNING, error) &&
           set_all(cuw_options.off, OFF, error);
}

bool cuw_severities_asked_for(cuw_kind kind) {
    return severities[kind] > AS_IT_COMES;
}

bool cuw_severities_apply(cuw_report *report) {
    if (cuw_severities_asked_for(report->kind))
        report->severity = (cuw_severity)severities[report->kind];
    return severities[report->kind] != OFF;
}
