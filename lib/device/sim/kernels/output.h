/* What kernels print. As on a GPU, it reaches stdout when the program waits. */
#ifndef CUW_DEVICE_SIM_KERNELS_OUTPUT_H
#define CUW_DEVICE_SIM_KERNELS_OUTPUT_H

#include "base/base.h"

/* For a kernel's thread. It never waits for the lock of stdout, which the program may hold until
 * the kernel has ended. */
void cuw_sim_print(const char *text, size_t bytes);

/* For the program's thread. */
void cuw_sim_flush_output(void);

#endif
