/* The heap of the device's malloc and free. Its blocks have a gap behind them, and freed ones are
 * held back for a while, so that a stray or stale pointer does not meet another block. */
#ifndef CUW_DEVICE_SIM_MEMORY_HEAP_H
#define CUW_DEVICE_SIM_MEMORY_HEAP_H

#include "base/base.h"

/* These two are cuw_services' `allocate` and `release`. */
uint64_t cuw_sim_heap_allocate(int device, size_t bytes);
bool cuw_sim_heap_release(int device, uint64_t address, size_t *bytes);
void cuw_sim_forget_heap(int device);

#endif
