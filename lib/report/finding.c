#include "report/finding.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    cuw_status status;
} kinds[] = {
#define KIND(constant, name, status) {name, status},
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

#define FORMAT_INTO(buffer, format)                           \
    do {                                                      \
        va_list arguments;                                    \
        va_start(arguments, format);                          \
        vsnprintf(buffer, sizeof(buffer), format, arguments); \
        va_end(arguments);                                    \
    } while (0)

void cuw_report_init(cuw_report *report, cuw_kind kind, const char *format, ...) {
    *report = (cuw_report){.kind = kind, .severity = CUW_SEVERITY_ERROR, .label = ""};
    FORMAT_INTO(report->message, format);
}

void cuw_report_note(cuw_report *report, const char *role, const cuw_stack *stack,
                     const char *format, ...) {
    if (report->note_count == CUW_MAX_NOTES)
        return;
    cuw_note *note = &report->notes[report->note_count++];
    note->role = role;
    note->stack = stack;
    FORMAT_INTO(note->heading, format);
}

void cuw_report_locate(cuw_report *report, const char *role, const cuw_stack *stack) {
    report->note_count += report->note_count < CUW_MAX_NOTES;
    memmove(report->notes + 1, report->notes, (size_t)(report->note_count - 1) * sizeof(cuw_note));
    report->notes[0] = (cuw_note){role, stack, ""};
}

void cuw_report_hint(cuw_report *report, const char *format, ...) {
    FORMAT_INTO(report->hint, format);
}
