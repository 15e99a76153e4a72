/* What the simulator gives its kernels: output, a heap, textures, and a sign of progress. */
#ifndef CUW_DEVICE_SIM_SERVICES_H
#define CUW_DEVICE_SIM_SERVICES_H

#include "ptx/execute/execute.h"

extern const cuw_services cuw_sim_services;

/* A handle that is never used again, or 0 if memory has run out. */
CUW_SHARED uint64_t cuw_sim_texture_create(const cuw_texture *texture);
CUW_SHARED void cuw_sim_texture_destroy(uint64_t handle);

#endif
