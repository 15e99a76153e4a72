/* Kernels on the simulator. Each runs on threads of its own, when its stream gets to it. */
#ifndef CUW_DEVICE_SIM_KERNELS_H
#define CUW_DEVICE_SIM_KERNELS_H

#include "device/device.h"
#include "ptx/execute/execute.h"

/* Queues a copy of the launch, and completes its device, number, fill and services. Ends the
 * observers whatever happens. */
CUW_SHARED cuw_result cuw_sim_launch(cuw_stream stream, const cuw_execution *launch,
                                     bool is_cooperative);

/* After the program has waited: prints what kernels have, and returns the current device's failure.
 */
CUW_SHARED cuw_result cuw_sim_waited(void);
/* The failure that a wait has already returned. It lasts until the device is reset. */
CUW_SHARED cuw_result cuw_sim_failure(void);
void cuw_sim_forget_failure(void);

/* Before exit. A kernel may never end, so this gives up after some seconds. */
void cuw_sim_let_kernels_end(void);

#endif
