/* Lists the live blocks when the signal of the option dump_signal arrives. */
#ifndef CUW_RUNTIME_DUMP_SIGNAL_H
#define CUW_RUNTIME_DUMP_SIGNAL_H

#include "base/base.h"

void cuw_dump_signal_listen(void);
/* In a forked child, which lacks the thread that listens. */
void cuw_dump_signal_stop(void);

#endif
