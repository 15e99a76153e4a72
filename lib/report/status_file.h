/* Tells `cuwarden run` what happened in a process, even in an indirect child or one that
 * crashes. */
#ifndef CUW_REPORT_STATUS_FILE_H
#define CUW_REPORT_STATUS_FILE_H

#include "base/base.h"

/* This variable names a file, to which each process appends one letter for each event below. */
#define CUW_STATUS_FILE_VARIABLE "CUWARDEN_STATUS_FILE"
enum {
    CUW_PROCESS_FOUND_GPU = 'G', /* It initialised the driver, perhaps only to query devices. */
    CUW_PROCESS_STARTED = 'S',   /* Checking began. */
    CUW_PROCESS_FAILED = 'F',    /* It found its first error. */
    CUW_PROCESS_ENDED = 'E'      /* It wrote its summary. */
};

CUW_SHARED void cuw_status_file_add(char event);

#endif
