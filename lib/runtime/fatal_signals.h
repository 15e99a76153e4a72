/* Runs the last checks before a signal kills the process.
 *
 * Our handler stands in for the default action of every signal that kills, and the program is still
 * shown the default. A handler of the program's own is left alone, since it ends the process by
 * exit, _exit or another signal. Only abort can kill after its handler has returned. */
#ifndef CUW_RUNTIME_FATAL_SIGNALS_H
#define CUW_RUNTIME_FATAL_SIGNALS_H

#include "base/base.h"
#include <signal.h>

void cuw_fatal_signals_install(void);

/* The program has read or changed the signal's action. This corrects the old action that it is
 * given, unless that is null, and covers the new one. */
CUW_SHARED void cuw_fatal_signals_after_change(int number, struct sigaction *old);

/* Kills the process with the signal's default action. */
void cuw_fatal_signals_kill(int number);

#endif
