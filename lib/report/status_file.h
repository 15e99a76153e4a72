/* Tells `cuwarden run` what happened in a process, however deep below it and however it ends. */
#ifndef CUW_REPORT_STATUS_FILE_H
#define CUW_REPORT_STATUS_FILE_H

#include "base/base.h"

/* Names a file, to which each process appends one letter for each of these. */
#define CUW_TALLY_VARIABLE "CUWARDEN_TALLY"
enum { CUW_TALLY_STARTED = 'S', CUW_TALLY_FAILED = 'F', CUW_TALLY_ENDED = 'E' };

CUW_SHARED void cuw_tally(char event);

#endif
