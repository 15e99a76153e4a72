/* The driver's descriptions of transfers, which graphs use too. */
#ifndef CUW_ENTRY_PRELOAD_TRANSFERS_H
#define CUW_ENTRY_PRELOAD_TRANSFERS_H

#include "entry/preload/hook.h"
#include <cuda.h>

/* If it leaves an array, the call has a result. */
cuw_transfer hook_transfer_3d(cuw_call *call, const CUDA_MEMCPY3D *copy);

/* Checks and makes a call that sets a node's copy or fill. The detail is the index of that. */
void hook_set_transfer_node(hooked *hook, CUgraphNodeType type, const void *parameters);

#endif
