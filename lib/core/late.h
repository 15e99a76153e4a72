/* Findings that are made under a lock or in a kernel's thread, and raised afterwards. */
#ifndef CUW_CORE_LATE_H
#define CUW_CORE_LATE_H

#include "core/events.h"

/* The report may point to the rest. */
typedef struct cuw_late_report {
    struct cuw_late_report *next;
    cuw_report report;
    cuw_block block, landed_in;
    cuw_access_facts threads[2];
    cuw_access accesses[2];
    cuw_birth_facts birth;
} cuw_late_report;

/* Zeroed. If memory has run out, that is counted and the result is null. */
cuw_late_report *cuw_late_create(void);
/* Takes it over. */
void cuw_late_add(cuw_late_report *late);
/* All so far, oldest first. The caller frees them. */
cuw_late_report *cuw_late_take(void);
/* Raises all so far, in order. The checker does so when the program has waited or launched a
 * kernel. */
void cuw_late_raise_all(void);
cuw_checker cuw_late_checker;
/* Does the same in a thread of our own. If the program has a filter or a handler, which may throw
 * or jump, the findings are left for its own threads, and the result is false. */
bool cuw_late_raise_in_background(void);

#endif
