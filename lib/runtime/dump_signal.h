/* Lists the live blocks when the process receives the signal that the option dump_signal names. */
#ifndef CUW_RUNTIME_DUMP_SIGNAL_H
#define CUW_RUNTIME_DUMP_SIGNAL_H

#include "base/base.h"

void cuw_dump_signal_listen(void);
/* Restores the signal's previous action. Call this in a forked child, which has no listener
 * thread. */
void cuw_dump_signal_stop(void);

#endif
