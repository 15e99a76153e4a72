/* The simulator's copies and fills. */
#ifndef CUW_DEVICE_SIM_MEMORY_TRANSFER_H
#define CUW_DEVICE_SIM_MEMORY_TRANSFER_H

#include "device/device.h"

cuw_result cuw_sim_transfer(const cuw_transfer *transfer);
/* Whether CUDA would accept the transfer's source and target. */
CUW_SHARED bool cuw_sim_transfer_is_valid(const cuw_transfer *transfer);
bool cuw_sim_syncs_memops(uintptr_t to, uintptr_t from);

/* Reads memory of any space immediately, outside any stream. Needs CUW_LOCK_SIMULATOR. */
void cuw_sim_read(uintptr_t address, void *into, size_t bytes);

#endif
