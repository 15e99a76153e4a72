/* The simulator's memory as kernels and checkers use it: at once, and in place. */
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

/* Returns where the simulator keeps these bytes of device memory, or 0 unless one allocation holds
 * them all. Sets `base`, unless it is null, to the allocation's device address. Needs
 * CUW_LOCK_SIMULATOR. */
uintptr_t cuw_sim_find_bytes(uintptr_t address, size_t bytes, uintptr_t *base);

/* Runs the task on a copy of its data, under CUW_LOCK_SIMULATOR, when the stream has come to it. */
void cuw_sim_inspect(cuw_stream stream, void (*task)(void *data), void *data, size_t bytes);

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

/* If either is true, device memory has a shadow, which any write clears. With the first, a fill
 * with the word of unwritten memory makes them undefined. */
bool cuw_sim_follows_undefined(void);
bool cuw_sim_follows_not_finite(void);

static inline bool cuw_sim_has_shadow(void) {
    return cuw_sim_follows_undefined() || cuw_sim_follows_not_finite();
}

/* Returns how many allocations there have been. It needs no lock. */
uint64_t cuw_sim_count_allocations(void);

/* ---- The heap of the device's malloc ---- */

/* It counts the frees, so that whoever has cached a block's range can tell when to ask again. */
extern _Atomic uint64_t cuw_sim_heap_frees;

typedef struct {
    uintptr_t base;
    size_t bytes;
    bool is_freed;
} cuw_heap_block;

/* Finds the block that the address lies in or just behind. */
bool cuw_sim_heap_find(uintptr_t address, cuw_heap_block *found);

#endif
