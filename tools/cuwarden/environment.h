/* The variables that make the loader, the driver and profiling interfaces use cuwarden. */
#ifndef CUWARDEN_ENVIRONMENT_H
#define CUWARDEN_ENVIRONMENT_H

#include "base/base.h"

/* Preloads the hooks, and for `simulated` the stand-in runtime, in place of whatever a run around
 * this one has preloaded. */
void environment_preload(bool simulated);

/* Has the driver write a small dump at a kernel's fault, in which cuda-gdb finds the line. */
void environment_ask_for_dumps(const char *folder);

#endif
