/* The library's start in a process, at its first call; and what every call does first and last. */
#ifndef CUW_RUNTIME_START_H
#define CUW_RUNTIME_START_H

#include "core/call.h"

/* The exit status when the options or the suppression file are wrong. */
enum { CUW_EXIT_USAGE = 2 };

/* Reads the options, picks the backend and opens the log, once. False if there is no backend. */
bool cuw_start(void);
/* The first part of that alone. */
CUW_SHARED void cuw_start_options(void);

/* Each begin needs an end, whatever it returns. False if there is no backend. */
CUW_SHARED bool cuw_call_begin(cuw_call *call);
CUW_SHARED void cuw_call_end(cuw_call *call);

#endif
