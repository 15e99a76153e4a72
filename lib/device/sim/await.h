/* The wait inside a launch call, by which the checkers learn a kernel's accesses before the host
 * makes its next one. The program does not know of this wait, so its kernel may in turn be waiting
 * for the host, or for a later launch or copy. */
#ifndef CUW_DEVICE_SIM_AWAIT_H
#define CUW_DEVICE_SIM_AWAIT_H

#include "device/device.h"

/* Waits for the stream's work, which ends with a launch of the kernel with that lasting name. Gives
 * up if the flag is set, if any kernel is found to spin, or if no kernel makes progress. */
void cuw_sim_await_kernel(cuw_stream stream, const char *kernel, const _Atomic bool *gives_up);

/* A kernel has been launched. */
void cuw_sim_note_launch(void);
/* A kernel has done something that it can do only so often, unlike a turn of a polling loop: it has
 * started a block, reached memory that is new to it, or ended. */
void cuw_sim_note_progress(void);
/* A block has been found to spin. */
void cuw_sim_note_spin(void);

#endif
