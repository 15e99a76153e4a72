/* The one way out for findings: filter, suppress, deduplicate, write, and tell the handler.
 * Callers hold no lock. */
#ifndef CUW_REPORT_SUBMIT_H
#define CUW_REPORT_SUBMIT_H

#include "report/finding.h"

/* Starts this process's output, forgetting whatever was inherited from a parent. */
void cuw_submit_open(const char *backend);

/* A finding takes these steps in turn, for as long as they return true. Leaks that are found
 * together take each step together, since a suppression limits their sum. */
bool cuw_submit_screen(cuw_report *report);
bool cuw_submit_record(cuw_report *report);
/* Calls the handler, which may not return. */
void cuw_submit_notify(const cuw_report *report);

/* Writes the counts of repeats and the summary, which ends with `remark` unless that is null. */
void cuw_submit_close(const char *remark, const cuw_stats *device);

/* This thread's last finding, or null. */
const cuw_finding *cuw_submit_last(void);

bool cuw_submit_has_callbacks(void);
void cuw_submit_set_filter(cuw_filter filter, void *user);
void cuw_submit_set_handler(cuw_handler handler, void *user);

#endif
