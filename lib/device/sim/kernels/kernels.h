/* Launches kernels on the simulator. Each runs on threads of its own, in stream order. */
#ifndef CUW_DEVICE_SIM_KERNELS_KERNELS_H
#define CUW_DEVICE_SIM_KERNELS_KERNELS_H

#include "device/device.h"
#include "ptx/execute/execute.h"

/* Queues a copy of the launch, after filling in its device, number, fill pattern, services and
 * observers. */
CUW_SHARED cuw_result cuw_sim_launch(cuw_stream stream, const cuw_execution *launch,
                                     bool is_cooperative);

/* Call this after the program has waited for the device. It flushes the kernels' output, and
 * returns the current device's kernel failure, if any. */
CUW_SHARED cuw_result cuw_sim_finish_wait(void);
/* Returns the current device's failure once a wait has returned it. The error is sticky until the
 * device is reset. */
CUW_SHARED cuw_result cuw_sim_failure(void);
/* Returns the device's failure, even if no wait has returned it yet. */
CUW_SHARED cuw_result cuw_sim_unseen_failure(int device);
void cuw_sim_forget_failure(int device);

#endif
