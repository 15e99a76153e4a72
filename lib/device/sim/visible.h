/* Decides how many simulated devices a process sees. */
#ifndef CUW_DEVICE_SIM_VISIBLE_H
#define CUW_DEVICE_SIM_VISIBLE_H

#include "base/base.h"

/* This is the upper end of the option `devices`. */
enum { CUW_SIM_MOST_DEVICES = 16 };

/* As in CUDA, the first call reads CUDA_VISIBLE_DEVICES, and later changes have no effect. */
CUW_SHARED int cuw_sim_device_count(void);

#endif
