/* Kernels on the simulator. Each runs on threads of its own, when its stream gets to it. */
#ifndef CUW_DEVICE_SIM_KERNELS_H
#define CUW_DEVICE_SIM_KERNELS_H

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

/* As cuw_guard_table's await_all_work. A kernel's failure has been reported by its own thread. */
cuw_result cuw_sim_await_kernels(unsigned milliseconds);
/* Ends the kernels that are running, each of which names one of its threads, and drops the queued
 * ones. Returns how many there were in all. */
size_t cuw_sim_interrupt_kernels(void);
bool cuw_sim_kernels_are_interrupted(void);

#endif
