/* Turns the arguments of CUDA's calls into a node's work. For invalid arguments, the result has its
 * `error` set. */
#ifndef CUW_DRIVER_GRAPHS_WORK_H
#define CUW_DRIVER_GRAPHS_WORK_H

#include "driver/graphs/graphs.h"

sim_work sim_work_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *launch);
sim_work sim_work_copy(const CUDA_MEMCPY3D *copy);
sim_work sim_work_fill(const CUDA_MEMSET_NODE_PARAMS *fill);
sim_work sim_work_host(const CUDA_HOST_NODE_PARAMS *host);
sim_work sim_work_child(CUgraph graph);
/* The type is CU_GRAPH_NODE_TYPE_EVENT_RECORD or CU_GRAPH_NODE_TYPE_WAIT_EVENT. */
sim_work sim_work_event(CUgraphNodeType type, CUevent event);
/* Sets the address that the block will have. */
sim_work sim_work_allocation(CUdeviceptr *address, size_t bytes, int device, uint32_t users);
sim_work sim_work_allocation_node(CUDA_MEM_ALLOC_NODE_PARAMS *node);
sim_work sim_work_free(CUdeviceptr address);
sim_work sim_work_of_any_type(CUgraphNodeParams *parameters);

#endif
