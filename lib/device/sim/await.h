/* Waits for simulated kernels where the program itself does not wait. The kernel may in turn be
 * waiting for the host, or for a later launch or copy, so each of these waits can give up to avoid
 * a deadlock. */
#ifndef CUW_DEVICE_SIM_AWAIT_H
#define CUW_DEVICE_SIM_AWAIT_H

#include "device/device.h"

/* Waits for the stream's work, which ends with a launch of `kernel`. The checkers use this to learn
 * a kernel's accesses before the host makes its next access. Gives up if the flag is set, if any
 * kernel is found to spin, or if no kernel makes progress. The name is kept and compared by
 * address, so it must stay valid. */
void cuw_sim_await_kernel(cuw_stream stream, const char *kernel, const _Atomic bool *gives_up);

/* Implements cuw_guard_table's await_all_work. It returns no fault, because a failed kernel has
 * already been reported by its own thread. */
cuw_result cuw_sim_await_kernels(unsigned milliseconds);
/* Stops the running kernels, each of which reports where one of its threads was, and drops the
 * queued kernels. Returns the number of running and queued kernels. */
size_t cuw_sim_interrupt_kernels(void);
bool cuw_sim_kernels_are_interrupted(void);

/* Records that a kernel has been launched. */
void cuw_sim_note_launch(void);
/* Records that a kernel has started a block, touched memory that is new to it, or finished. Unlike
 * an iteration of a polling loop, these can happen only a finite number of times. */
void cuw_sim_note_progress(void);
/* Records that a thread block has been found in a spin loop. */
void cuw_sim_note_spin(void);

#endif
