/* The variables that make the loader, the driver and profiling interfaces use cuwarden. */
#ifndef CUWARDEN_ENVIRONMENT_H
#define CUWARDEN_ENVIRONMENT_H

#include "base/base.h"

/* Preloads the hooks and, if `simulated`, the simulated driver and runtime. They replace whatever
 * an enclosing `cuwarden run` has preloaded. */
void environment_preload(bool simulated);

/* Makes the driver write a small core dump when a kernel faults, so that cuda-gdb can find the
 * line. */
void environment_ask_for_dumps(const char *folder);

#endif
