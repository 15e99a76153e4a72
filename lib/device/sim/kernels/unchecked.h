/* The observer of a launch that nothing checks. As on a GPU, an access succeeds wherever there is
 * memory, and ends the kernel anywhere else. */
#ifndef CUW_DEVICE_SIM_KERNELS_UNCHECKED_H
#define CUW_DEVICE_SIM_KERNELS_UNCHECKED_H

#include "ptx/execute/execute.h"

extern cuw_observer cuw_sim_unchecked;

#endif
