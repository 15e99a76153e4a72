/* The services that the simulator gives its kernels: printf, a heap, textures and progress
 * reports. */
#ifndef CUW_DEVICE_SIM_KERNELS_SERVICES_H
#define CUW_DEVICE_SIM_KERNELS_SERVICES_H

#include "ptx/execute/execute.h"

extern const cuw_services cuw_sim_services;

#endif
