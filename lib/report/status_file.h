/* Tells `cuwarden run` what happened in a process, however deep below it and however it ends. */
#ifndef CUW_REPORT_STATUS_FILE_H
#define CUW_REPORT_STATUS_FILE_H

#include "base/base.h"

/* Names a file, to which each process appends one letter for each of these. */
#define CUW_STATUS_FILE_VARIABLE "CUWARDEN_STATUS_FILE"
enum {
    CUW_PROCESS_FOUND_GPU = 'G', /* it initialised the driver, perhaps only to query devices */
    CUW_PROCESS_STARTED = 'S',   /* checking began */
    CUW_PROCESS_FAILED = 'F',    /* its first error */
    CUW_PROCESS_ENDED = 'E'      /* it wrote its summary */
};

CUW_SHARED void cuw_status_file_add(char event);

#endif
