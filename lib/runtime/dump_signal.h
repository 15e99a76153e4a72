/* Lists the live blocks when the signal of the option dump_signal arrives. */
#ifndef CUW_RUNTIME_DUMP_SIGNAL_H
#define CUW_RUNTIME_DUMP_SIGNAL_H

#include "base/base.h"

/* From `cuwarden run`: the number of a signal that must not kill a process that has no list yet. */
#define CUW_SPARED_SIGNAL_VARIABLE "CUWARDEN_SPARED_SIGNAL"

/* 0 for none. */
CUW_SHARED int cuw_dump_signal_number(void);
void cuw_dump_signal_listen(void);

#endif
