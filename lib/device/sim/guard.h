/* The host backend's patrols, which are done at once; device.h has their contract. */
#ifndef CUW_DEVICE_SIM_GUARD_H
#define CUW_DEVICE_SIM_GUARD_H

#include "device/device.h"

cuw_result cuw_host_patrol(uint32_t context, const cuw_job *jobs, size_t count, cuw_damage *damage);
cuw_result cuw_host_patrol_later(uint32_t context, cuw_stream stream, const cuw_ticket *after,
                                 const cuw_job *jobs, size_t count, cuw_ticket **ticket);
cuw_result cuw_host_glance_later(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                 size_t count, cuw_ticket **ticket);
cuw_result cuw_host_collect(cuw_ticket *ticket, bool wait, cuw_damage *damage);

#endif
