/* Runs the last checks before a signal kills the process.
 *
 * Our handler replaces the default action of each fatal signal, but sigaction still shows the
 * default to the program. If the program installs its own handler, that is left alone, because it
 * can end the process only by exit, _exit or another signal, which are all covered. SIGABRT is the
 * exception: abort kills the process after the handler returns, so that handler is wrapped. */
#ifndef CUW_RUNTIME_FATAL_SIGNALS_H
#define CUW_RUNTIME_FATAL_SIGNALS_H

#include "base/base.h"
#include <signal.h>

void cuw_fatal_signals_install(void);

/* Call this after the program has read or changed a signal's action. Hides our handler in `old`,
 * unless that is null, and reinstalls our handler if the new action needs it. */
CUW_SHARED void cuw_fatal_signals_after_change(int number, struct sigaction *old);

/* Kills the process with the signal's default action. */
void cuw_fatal_signals_kill(int number);

#endif
