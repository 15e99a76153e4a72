/* The heap of malloc and free in device code. Each block is followed by a gap, and freed blocks are
 * quarantined for a while, so that a stray or stale pointer does not point into another block. */
#ifndef CUW_DEVICE_SIM_MEMORY_HEAP_H
#define CUW_DEVICE_SIM_MEMORY_HEAP_H

#include "base/base.h"

/* These two functions implement `allocate` and `release` of cuw_services. */
uint64_t cuw_sim_heap_allocate(int device, size_t bytes);
bool cuw_sim_heap_release(int device, uint64_t address, size_t *bytes);
void cuw_sim_forget_heap(int device);

#endif
