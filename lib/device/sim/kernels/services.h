/* What the simulator gives its kernels: output, a heap, textures, and a sign of progress. */
#ifndef CUW_DEVICE_SIM_KERNELS_SERVICES_H
#define CUW_DEVICE_SIM_KERNELS_SERVICES_H

#include "ptx/execute/execute.h"

extern const cuw_services cuw_sim_services;

#endif
