/* This process's JSON lines file. Needs CUW_LOCK_REPORT. */
#ifndef CUW_REPORT_LOG_H
#define CUW_REPORT_LOG_H

#include "base/text/text.h"

enum { CUW_LOG_FORMAT = 1 };

/* Creates a file in log_dir, if that option is set, and writes the start record. */
void cuw_log_open(const char *backend);
/* The process's MPI rank, as its launcher's environment gives it, or -1. */
CUW_SHARED long cuw_log_rank(void);
bool cuw_log_is_open(void);
/* Appends a whole record. The first failure is told on stderr and ends the log. */
bool cuw_log_write(const cuw_text *record);

#endif
