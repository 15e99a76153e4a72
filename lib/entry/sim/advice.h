/* Advice and prefetches for managed memory. They move no data here, but can be read back. */
#ifndef CUW_ENTRY_SIM_ADVICE_H
#define CUW_ENTRY_SIM_ADVICE_H

#include "entry/sim/sim.h"

/* The place is a device or cudaCpuDeviceId. */
cudaError_t sim_advise(const void *start, size_t bytes, enum cudaMemoryAdvise advice, int place);
cudaError_t sim_prefetch(const void *start, size_t bytes, int place);

#endif
