/* Tells `cuwarden run` what happened in a process, however deep below it and however it ends. */
#ifndef CUW_REPORT_STATUS_FILE_H
#define CUW_REPORT_STATUS_FILE_H

#include "base/base.h"

/* Names a file, to which each process appends one letter for each of these. */
#define CUW_STATUS_FILE_VARIABLE "CUWARDEN_STATUS_FILE"
enum { CUW_PROCESS_STARTED = 'S', CUW_PROCESS_FAILED = 'F', CUW_PROCESS_ENDED = 'E' };

CUW_SHARED void cuw_status_file_add(char event);

#endif
