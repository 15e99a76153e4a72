/* Kernels on the simulator. Each runs on threads of its own, when its stream gets to it. */
#ifndef CUW_DEVICE_SIM_KERNELS_KERNELS_H
#define CUW_DEVICE_SIM_KERNELS_KERNELS_H

#include "device/device.h"
#include "ptx/execute/execute.h"

/* Queues a copy of the launch, and completes its device, number, fill, services and observers. */
CUW_SHARED cuw_result cuw_sim_launch(cuw_stream stream, const cuw_execution *launch,
                                     bool is_cooperative);

/* After the program has waited: prints what kernels have, and returns the current device's failure.
 */
CUW_SHARED cuw_result cuw_sim_waited(void);
/* The failure that a wait has already returned. It lasts until the device is reset. */
CUW_SHARED cuw_result cuw_sim_failure(void);
/* The failure, whether or not a wait has returned it. */
CUW_SHARED cuw_result cuw_sim_unseen_failure(int device);
void cuw_sim_forget_failure(int device);

#endif
