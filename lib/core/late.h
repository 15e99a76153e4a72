/* Findings that are detected under a lock or in a kernel's thread, and are raised later. */
#ifndef CUW_CORE_LATE_H
#define CUW_CORE_LATE_H

#include "core/events.h"

/* A report, with storage for the data that it may point to. */
typedef struct cuw_late_report {
    struct cuw_late_report *next;
    cuw_report report;
    cuw_block block, landed_in;
    cuw_access_facts threads[2];
    cuw_access accesses[2];
    cuw_birth_facts birth;
} cuw_late_report;

/* Returns a zeroed report. If memory has run out, counts the lost finding and returns null. */
cuw_late_report *cuw_late_create(void);
/* Queues the report, and takes ownership of it. */
void cuw_late_add(cuw_late_report *late);
/* Removes and returns all queued reports, oldest first. The caller frees them. */
cuw_late_report *cuw_late_take(void);
/* Raises all queued reports, in order. cuw_late_checker calls this at each wait, free, launch,
 * device failure and reset. */
void cuw_late_raise_all(void);
cuw_checker cuw_late_checker;
/* Raises the queued reports from one of our own threads. If the program has a filter or a handler,
 * which may throw or longjmp, this leaves them for the program's threads and returns false. */
bool cuw_late_raise_in_background(void);

#endif
