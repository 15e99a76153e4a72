/* Reports what kernels have done before the process ends, however it ends.
 *
 * Apart from exit, every way out may be taken in a signal handler, where neither CUDA nor our own
 * locks can be used. So a thread stands by, and does the work on request.
 */
#ifndef CUW_RUNTIME_LAST_CHECKS_H
#define CUW_RUNTIME_LAST_CHECKS_H

#include "base/base.h"

/* Starts that thread, and the handling of the signals that kill. */
void cuw_last_checks_start(void);

/* Runs the checks in the calling thread. */
void cuw_last_checks_at_exit(void);

/* The next three are safe in a signal handler, and give up after some seconds. */

/* The process ends when this returns, as by _exit or a crash. */
CUW_SHARED void cuw_last_checks_before_death(void);
/* The process may go on afterwards, as when exec fails, so its kernels are not disturbed. */
CUW_SHARED void cuw_last_checks_before_attempt(void);
/* Has the process killed by that signal after the checks. Returns false if there is nothing to
 * check. It returns true only to a thread that must first leave the library. */
bool cuw_last_checks_then_kill(int signal_number);

#endif
