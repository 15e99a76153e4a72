/* A stand-in for the driver, for the calls that programs make beside the runtime. It translates
 * them to the stand-in runtime. Files named *_calls.c are compiled twice, as that runtime's are. */
#ifndef CUW_ENTRY_SIM_DRIVER_DRIVER_H
#define CUW_ENTRY_SIM_DRIVER_DRIVER_H

#include "entry/sim/driver/callers.h"
#include "entry/sim/sim.h"
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

/* Makes calls of the runtime, and gives their status as the driver's. */
#define TRANSLATE(calls) \
    (sim_driver_begin() ? (CUresult)sim_driver_end((int)(calls)) : CUDA_ERROR_NOT_INITIALIZED)

/* There are only primary contexts. A handle is its device's number and one, so null has -1. */
static inline CUcontext sim_context_of(int device) {
    return (CUcontext)(intptr_t)(device + 1);
}

static inline int sim_device_of(CUcontext context) {
    return (int)(intptr_t)context - 1;
}

#endif
