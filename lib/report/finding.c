/* Looks up the properties of kinds and causes in kinds.def and causes.def. */
#include "report/finding.h"
#include <string.h>

static const struct {
    const char *name;
    cuw_status status;
} kinds[] = {
#define KIND(constant, name, status, ...) {name, status},
#include "report/kinds.def"
#undef KIND
};

const char *cuw_kind_name(cuw_kind kind) {
    return kinds[kind].name;
}

cuw_kind cuw_kind_named(const char *name) {
    int kind = 0;
    while (kind < CUW_KIND_COUNT && strcasecmp(name, kinds[kind].name) != 0)
        kind++;
    return (cuw_kind)kind;
}

cuw_status cuw_kind_status(cuw_kind kind) {
    return kinds[kind].status;
}

void cuw_report_complete(cuw_report *report) {
    static const struct {
        cuw_kind kind;
        cuw_severity severity;
    } causes[] = {
#define CAUSE(constant, kind, severity, ...) {CUW_KIND_##kind, CUW_SEVERITY_##severity},
#include "report/causes.def"
#undef CAUSE
    };
    if (report->cause != CUW_CAUSE_PLAIN)
        report->kind = causes[report->cause].kind;
    if (!report->severity)
        report->severity = causes[report->cause].severity;
    if (!report->label)
        report->label = report->block ? report->block->label : "";
}
