/* The host backend's patrols, which are done at once; device.h has their contract. */
#ifndef CUW_DEVICE_SIM_GUARD_H
#define CUW_DEVICE_SIM_GUARD_H

#include "device/device.h"

cuw_result cuw_sim_check(uint32_t context, const cuw_job *jobs, size_t count,
                         cuw_corruption *corruption);
cuw_result cuw_sim_queue_check(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                               const cuw_job *jobs, size_t count, cuw_pending_check **check);
cuw_result cuw_sim_queue_quick_check(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                     size_t count, cuw_pending_check **check);
cuw_result cuw_sim_collect(cuw_pending_check *check, bool wait, cuw_corruption *corruption);

#endif
