/* Runs the last checks of the kernels' work before the process ends, however it ends.
 *
 * Apart from exit, every way of ending a process (_exit, exec, a fatal signal) may be taken in a
 * signal handler, where neither CUDA nor our own locks can be used. So a standby thread runs the
 * checks on request, while the requesting thread waits. */
#ifndef CUW_RUNTIME_LAST_CHECKS_H
#define CUW_RUNTIME_LAST_CHECKS_H

#include "base/base.h"

/* Starts the standby thread, and installs the handlers for fatal signals. */
void cuw_last_checks_start(void);

/* Runs the checks in the calling thread. */
void cuw_last_checks_at_exit(void);

/* The next three are safe in a signal handler, and give up after some seconds. */

/* Runs the checks when the process will end as soon as this returns, as in _exit or a crash. */
CUW_SHARED void cuw_last_checks_before_death(void);
/* Runs the checks when the process may continue, as when exec fails. Kernels are not
 * interrupted. */
CUW_SHARED void cuw_last_checks_before_possible_end(void);
/* Asks the standby thread to run the checks and then kill the process with the signal. Returns true
 * at once in a thread that is inside the library, which must leave it first. Returns false if there
 * is nothing to check or the wait has timed out, and the caller must then raise the signal. */
bool cuw_last_checks_then_kill(int signal_number);

#endif
