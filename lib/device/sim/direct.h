/* Direct access to the simulator's memory, for kernels and checkers: in place, and outside any
 * stream.
 *
 * Host code cannot dereference a device address. To "open" a range is to find the host address at
 * which its bytes are stored. That address stays valid while memory is "held", which means that the
 * count of cuw_sim_hold_memory is above zero. */
#ifndef CUW_DEVICE_SIM_DIRECT_H
#define CUW_DEVICE_SIM_DIRECT_H

#include "ptx/execute/execute.h"

/* Allocates zeroed memory that the registry is not told of. Returns 0 on failure. Managed memory
 * from here survives a reset. */
CUW_SHARED uintptr_t cuw_sim_alloc_internal(cuw_space space, int device, size_t bytes);
CUW_SHARED void cuw_sim_free_internal(uintptr_t base);
void cuw_sim_fill_unwritten(uintptr_t base, size_t bytes);

/* Opens the bytes, and sets a window around them that applies to pointers into their allocation.
 * Returns false unless one allocation contains them all. The window is valid while memory is
 * held. */
CUW_SHARED bool cuw_sim_open(uintptr_t address, size_t bytes, cuw_window *window);
/* Marks opened bytes as defined in the shadow memory. With `has_ended`, host code has written them.
 * Without it, host code may write any of them from now on. */
void cuw_sim_written(uintptr_t address, size_t bytes, bool has_ended);
/* Holds memory (+1) or releases the hold (-1). */
void cuw_sim_hold_memory(int change);

typedef enum {
    CUW_SIM_IS_USABLE,
    CUW_SIM_NEEDS_PEER_ACCESS,
    CUW_SIM_NEEDS_POOL_ACCESS,
    CUW_SIM_NEEDS_MAPPING_ACCESS
} cuw_sim_missing_access;

/* Returns which permission the device's kernels lack for the memory at the address. If they lack
 * one, sets *owner to the memory's device, or to -1 for the host. */
cuw_sim_missing_access cuw_sim_missing_access_at(uintptr_t address, int device, int *owner);

/* Returns where the simulator keeps these bytes of device memory, or 0 unless one allocation holds
 * them all. Sets `base`, unless it is null, to the allocation's device address. Needs
 * CUW_LOCK_SIMULATOR. */
uintptr_t cuw_sim_find_bytes(uintptr_t address, size_t bytes, uintptr_t *base);

/* Queues a task in the stream. The task runs under CUW_LOCK_SIMULATOR, on `data` or a copy of its
 * `bytes`. */
void cuw_sim_inspect(cuw_stream stream, void (*task)(void *data), void *data, size_t bytes);

/* Whether any allocation overlaps the range. */
bool cuw_sim_overlaps_allocation(uintptr_t address, size_t bytes);

typedef struct {
    struct cuw_storage *storage; /* Null if nothing is exposed. */
    uintptr_t address;
    size_t bytes;
} cuw_sim_exposure;

/* Lets host code access bytes of one allocation at their device addresses. Returns false if that is
 * not possible. After success, the caller must hold memory and open the bytes, and keep the hold
 * until it has called cuw_sim_conceal. */
bool cuw_sim_expose(uintptr_t address, size_t bytes, cuw_sim_exposure *exposure);
void cuw_sim_conceal(cuw_sim_exposure *exposure);

/* Whether undefined values are tracked, and whether NaNs and infinities are. Either gives device
 * memory a shadow, which any write clears. If undefined values are tracked, a fill with
 * CUW_WORD_UNWRITTEN marks the bytes as undefined. */
bool cuw_sim_follows_undefined(void);
bool cuw_sim_follows_not_finite(void);

static inline bool cuw_sim_has_shadow(void) {
    return cuw_sim_follows_undefined() || cuw_sim_follows_not_finite();
}

/* Returns how many allocations there have been. It needs no lock. */
uint64_t cuw_sim_count_allocations(void);

/* ---- The heap of the device's malloc ---- */

/* The number of frees so far. Code that caches a block's range must look it up again when this
 * changes. */
extern _Atomic uint64_t cuw_sim_heap_frees;

typedef struct {
    uintptr_t base;
    size_t bytes;
    bool is_freed;
} cuw_heap_block;

/* Finds the block, live or quarantined, that contains the address or whose trailing gap does. */
bool cuw_sim_heap_find(uintptr_t address, cuw_heap_block *found);

#endif
