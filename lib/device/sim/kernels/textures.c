/* Looks up arrays, textures and surfaces by their handles. */
#include "device/sim/kernels/textures.h"
#include "base/locks.h"

uintptr_t cuw_sim_array_address(const void *handle) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_sim_array *found = cuw_sim_handles_find_locked(CUW_SIM_ARRAY, (uintptr_t)handle);
    uintptr_t address = found ? found->address : 0;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return address;
}

bool cuw_sim_find_texture(uint64_t handle, bool is_surface, cuw_texture *texture) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_sim_texture *found =
        cuw_sim_handles_find_locked(is_surface ? CUW_SIM_SURFACE : CUW_SIM_TEXTURE, handle);
    if (found)
        *texture = found->texture;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return found;
}
