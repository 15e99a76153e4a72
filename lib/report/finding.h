/* A finding as plain data, before it is rendered. */
#ifndef CUW_REPORT_FINDING_H
#define CUW_REPORT_FINDING_H

#include "stack/depot.h"

typedef enum {
#define KIND(constant, name, status) CUW_KIND_##constant,
#include "report/kinds.def"
#undef KIND
    CUW_KIND_COUNT
} cuw_kind;

const char *cuw_kind_name(cuw_kind kind);
/* In any letter case. CUW_KIND_COUNT if there is none. */
cuw_kind cuw_kind_named(const char *name);
cuw_status cuw_kind_status(cuw_kind kind);

enum { CUW_MAX_NOTES = 8 };

/* A stack under a heading. Either may be missing. */
typedef struct {
    const char *role; /* its key in the log */
    const cuw_stack *stack;
    char heading[1024];
} cuw_note;

typedef struct {
    cuw_kind kind;
    cuw_severity severity;
    const char *label;
    uint64_t bytes, blocks; /* of a leak */
    bool distinct;          /* never folded into an earlier finding with the same stacks */
    int note_count;
    cuw_note notes[CUW_MAX_NOTES]; /* the first is where the finding is said to be */
    char message[1024];
    char hint[512];
} cuw_report;

/* Starts an error. */
CUW_SHARED void cuw_report_init(cuw_report *report, cuw_kind kind, const char *format, ...)
    CUW_PRINTF(3, 4);
CUW_SHARED void cuw_report_note(cuw_report *report, const char *role, const cuw_stack *stack,
                                const char *format, ...) CUW_PRINTF(4, 5);
/* Puts a stack before the other notes, with no heading. */
CUW_SHARED void cuw_report_locate(cuw_report *report, const char *role, const cuw_stack *stack);
CUW_SHARED void cuw_report_hint(cuw_report *report, const char *format, ...) CUW_PRINTF(2, 3);

#endif
