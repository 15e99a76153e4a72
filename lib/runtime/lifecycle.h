/* The library's life in one process: its start at the first call, fork, and the end. */
#ifndef CUW_RUNTIME_LIFECYCLE_H
#define CUW_RUNTIME_LIFECYCLE_H

#include "report/finding.h"

/* The exit status when the options or the suppression file are wrong. */
enum { CUW_EXIT_USAGE = 2 };

/* Reads the options, picks the backend and opens the log, once. False if there is no backend. */
bool cuw_process_start(void);
/* The first part of that alone. */
CUW_SHARED void cuw_process_read_options(void);

/* A kernel of ours has been launched. */
void cuw_process_note_patrol(void);

/* Set by an entrance that sees every CUDA call of the program, before the first. */
CUW_SHARED extern bool cuw_process_sees_all;

/* Around a call of the API. False if another thread is exiting, so that CUDA must not be used. */
bool cuw_process_enter(void);
void cuw_process_leave(void);

/* Whether exit has gone so far that CUDA may be shutting down. */
bool cuw_process_closing(void);
/* Writes the summary and ends the process as failed, with no report of leaks. */
_Noreturn void cuw_process_halt(void);

/* Why there is no backend. */
const char *cuw_process_failure(void);

/* Blocks with a lower serial are a parent process's. */
uint64_t cuw_process_first_serial(void);

/* Sends a finding through the funnel, and ends the process if halt_on_error says so. */
CUW_SHARED void cuw_process_submit(cuw_report *report);

/* The second half of that, for a finding that is already written. */
void cuw_process_react(const cuw_report *report);

#endif
