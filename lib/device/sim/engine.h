/* Reads and writes host memory as a device's copy engine does, whatever the protection of its
 * pages. The checks protect pinned pages to catch host code, and a fault of the simulator's own
 * would end that watch too early. */
#ifndef CUW_DEVICE_SIM_ENGINE_H
#define CUW_DEVICE_SIM_ENGINE_H

#include "base/base.h"

void cuw_engine_read(void *into, uintptr_t from, size_t bytes);
void cuw_engine_write(uintptr_t to, const void *from, size_t bytes);

#endif
