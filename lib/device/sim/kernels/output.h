/* The printf output of kernels. As on a GPU, it reaches stdout when the program waits for the
 * device. */
#ifndef CUW_DEVICE_SIM_KERNELS_OUTPUT_H
#define CUW_DEVICE_SIM_KERNELS_OUTPUT_H

#include "base/base.h"

/* Buffers output, from a kernel's thread. It never waits for the lock of stdout, which the program
 * may hold until the kernel has ended. */
void cuw_sim_print(const char *text, size_t bytes);

/* Writes the buffered output to stdout, from one of the program's threads. */
void cuw_sim_flush_output(void);

#endif
