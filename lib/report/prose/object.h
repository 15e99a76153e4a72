/* The block, array or host object that a finding's address and size are measured against. */
#ifndef CUW_REPORT_PROSE_OBJECT_H
#define CUW_REPORT_PROSE_OBJECT_H

#include "report/finding.h"

typedef struct {
    const char *what; /* For example "block" or "shared array". Null if there is no object. */
    uintptr_t base;
    size_t bytes;
} cuw_object;

cuw_object cuw_report_object(const cuw_report *report);

#endif
