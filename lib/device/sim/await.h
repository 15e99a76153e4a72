/* The waits for the simulator's kernels that the program does not know of. Such a kernel may in
 * turn be waiting for the host, or for a later launch or copy, so every one of these waits can give
 * up. */
#ifndef CUW_DEVICE_SIM_AWAIT_H
#define CUW_DEVICE_SIM_AWAIT_H

#include "device/device.h"

/* The checkers use this wait to learn a kernel's accesses before the host makes its next one. It
 * waits for the stream's work, which ends with a launch of the kernel with that lasting name. Gives
 * up if the flag is set, if any kernel is found to spin, or if no kernel makes progress. */
void cuw_sim_await_kernel(cuw_stream stream, const char *kernel, const _Atomic bool *gives_up);

/* As cuw_guard_table's await_all_work. A kernel's failure has been reported by its own thread. */
cuw_result cuw_sim_await_kernels(unsigned milliseconds);
/* Ends the kernels that are running, each of which names one of its threads, and drops the queued
 * ones. Returns how many there were in all. */
size_t cuw_sim_interrupt_kernels(void);
bool cuw_sim_kernels_are_interrupted(void);

/* A kernel has been launched. */
void cuw_sim_note_launch(void);
/* A kernel has done something that it can do only so often, unlike a turn of a polling loop: it has
 * started a block, reached memory that is new to it, or ended. */
void cuw_sim_note_progress(void);
/* A block has been found to spin. */
void cuw_sim_note_spin(void);

#endif
