/* The parts of arrays, textures and surfaces that kernels and the checks need. */
#ifndef CUW_DEVICE_SIM_KERNELS_TEXTURES_H
#define CUW_DEVICE_SIM_KERNELS_TEXTURES_H

#include "device/sim/handles.h"
#include "ptx/execute/texture.h"

/* The driver's array and texture objects begin with these two structs. */
typedef struct {
    cuw_sim_object object;
    uintptr_t address; /* The device address of the rows, which have no padding. */
} cuw_sim_array;

typedef struct {
    cuw_sim_object object;
    cuw_texture texture;
} cuw_sim_texture;

/* Returns 0 if there is no such array. */
CUW_SHARED uintptr_t cuw_sim_array_address(const void *handle);
bool cuw_sim_find_texture(uint64_t handle, bool is_surface, cuw_texture *texture);

#endif
