/* Remembers the most recent blocks of graphs' allocation nodes on a GPU. These blocks have no
 * memory until a launch and may share addresses, so they stay out of the registry. They are used
 * only to explain a transfer that CUDA has refused. */
#ifndef CUW_OPS_LAUNCH_GRAPH_BLOCKS_H
#define CUW_OPS_LAUNCH_GRAPH_BLOCKS_H

#include "core/call.h"

CUW_SHARED void cuw_graph_blocks_add(cuw_call *call, uintptr_t base, size_t bytes);
bool cuw_graph_blocks_find(uintptr_t address, cuw_block *found);

#endif
