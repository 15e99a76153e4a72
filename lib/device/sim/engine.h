/* Reads and writes host memory as a GPU's copy engine does, regardless of page protections. The
 * checkers protect pinned pages to catch accesses by host code, and a page fault caused by the
 * simulator would end such a watch too early. */
#ifndef CUW_DEVICE_SIM_ENGINE_H
#define CUW_DEVICE_SIM_ENGINE_H

#include "base/base.h"

void cuw_engine_read(void *into, uintptr_t from, size_t bytes);
void cuw_engine_write(uintptr_t to, const void *from, size_t bytes);

#endif
