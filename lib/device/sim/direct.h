/* The simulator's memory as kernels use it: at once, and in place. */
#ifndef CUW_DEVICE_SIM_DIRECT_H
#define CUW_DEVICE_SIM_DIRECT_H

#include "ptx/execute/execute.h"

/* Zeroed memory that the registry is not told of, or 0. Managed memory outlives a reset. */
CUW_SHARED uintptr_t cuw_sim_place(cuw_space space, int device, size_t bytes);
CUW_SHARED void cuw_sim_remove(uintptr_t base);
void cuw_sim_fill_unwritten(uintptr_t base, size_t bytes);

/* Sets a window around the bytes, for the pointers into their allocation. False if there is none.
 * It is valid while memory is held. */
CUW_SHARED bool cuw_sim_open(uintptr_t address, size_t bytes, cuw_window *window);
/* Host code has written opened bytes; or, unless `has_ended`, may write any of them from now on. */
void cuw_sim_written(uintptr_t address, size_t bytes, bool has_ended);
/* Adds to the count of those who use opened bytes. */
void cuw_sim_hold_memory(int change);

typedef enum {
    CUW_SIM_IS_USABLE,
    CUW_SIM_NEEDS_PEER_ACCESS,
    CUW_SIM_NEEDS_POOL_ACCESS,
    CUW_SIM_NEEDS_MAPPING_ACCESS
} cuw_sim_barrier;

/* What keeps the device's kernels from the memory at the address. Sets that memory's device, or -1
 * for the host. */
cuw_sim_barrier cuw_sim_barrier_at(uintptr_t address, int device, int *owner);

/* Whether any allocation shares a byte with the range. */
bool cuw_sim_holds(uintptr_t address, size_t bytes);

typedef struct {
    struct cuw_storage *storage; /* null if nothing is exposed */
    uintptr_t address;
    size_t bytes;
} cuw_sim_exposure;

/* Lets host code use bytes of one allocation at their device addresses. False if that is not
 * possible. The caller must then hold memory and open the bytes, until it has concealed them. */
bool cuw_sim_expose(uintptr_t address, size_t bytes, cuw_sim_exposure *exposure);
void cuw_sim_conceal(cuw_sim_exposure *exposure);

#endif
