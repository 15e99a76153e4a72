/* Translates the driver's descriptions of copies and fills, for direct calls and for graph
 * nodes. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_TRANSFERS_H
#define CUW_ENTRY_PRELOAD_DRIVER_TRANSFERS_H

#include "entry/preload/driver/hook.h"
#include <cuda.h>

/* Translates a 3D copy. If the copy exceeds the bounds of a CUDA array, this reports it and sets
 * call->result. */
cuw_transfer hook_transfer_3d(cuw_call *call, const CUDA_MEMCPY3D *copy);

typedef const void *hook_pointer_argument HOOK_LAYOUT;

/* Returns the argument that points to a node's parameters. The detail is a hook_node_form. */
hook_pointer_argument *hook_node_parameters(hooked *hook);

/* Checks and forwards a call that sets the parameters of a copy or fill node. The detail is a
 * hook_node_form. */
void hook_set_transfer_node(hooked *hook, CUgraphNodeType type, const void *parameters);

#endif
