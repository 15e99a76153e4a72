/* Initialises the library at its first call in a process, and brackets every checked call. */
#ifndef CUW_RUNTIME_START_H
#define CUW_RUNTIME_START_H

#include "core/call.h"

/* The exit status when the options or the suppression file are wrong. */
enum { CUW_EXIT_USAGE = 2 };

/* Reads the options, picks the backend and opens the log, once in each process. Returns false if
 * there is no backend. */
bool cuw_start(void);
/* Only reads the options, once. */
CUW_SHARED void cuw_start_options(void);

/* Every cuw_call_begin needs a cuw_call_end, whatever it returns. It returns false if there is no
 * backend. */
CUW_SHARED bool cuw_call_begin(cuw_call *call);
CUW_SHARED void cuw_call_end(cuw_call *call);

#endif
