/* The single path that every finding takes: filter, suppress, deduplicate, write, and call the
 * handler. Callers must hold no lock. */
#ifndef CUW_REPORT_SUBMIT_H
#define CUW_REPORT_SUBMIT_H

#include "report/finding.h"

/* Starts this process's output, and discards any state inherited from a parent process. */
void cuw_submit_open(const char *backend);

/* Call cuw_submit_screen, cuw_submit_record and cuw_submit_notify in that order, and stop when one
 * returns false. Leaks that are found together must all finish one step before any takes the next,
 * because a suppression limits their sum. */
bool cuw_submit_screen(cuw_report *report);
bool cuw_submit_record(cuw_report *report);
/* Calls the program's handler, which might never return. */
void cuw_submit_notify(const cuw_report *report);

/* Writes the counts of repeats and the summary, which ends with `remark` unless that is null. */
void cuw_submit_close(const char *remark, const cuw_stats *device);

/* Returns this thread's last finding, or null. */
const cuw_finding *cuw_submit_last(void);

bool cuw_submit_has_callbacks(void);
void cuw_submit_set_filter(cuw_filter filter, void *user);
void cuw_submit_set_handler(cuw_handler handler, void *user);

#endif
