/* Writes this process's log, a JSON Lines file. Using the log requires CUW_LOCK_REPORT. */
#ifndef CUW_REPORT_LOG_H
#define CUW_REPORT_LOG_H

#include "base/text/text.h"

enum { CUW_LOG_FORMAT = 1 };

/* Creates a file in log_dir, if that option is set, and writes the start record. */
void cuw_log_open(const char *backend);
/* Returns the process's MPI rank from the launcher's environment variables, or -1. Needs no
 * lock. */
CUW_SHARED long cuw_log_rank(void);
bool cuw_log_is_open(void);
/* Appends one record, and returns whether the log is still open. The first failure is printed on
 * stderr and closes the log. */
bool cuw_log_write(const cuw_text *record);

#endif
