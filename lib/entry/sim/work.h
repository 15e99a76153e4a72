/* Turns the arguments of CUDA's calls into a node's work. Bad ones give work with an error. */
#ifndef CUW_ENTRY_SIM_WORK_H
#define CUW_ENTRY_SIM_WORK_H

#include "entry/sim/graphs.h"

sim_work sim_work_kernel(const struct cudaKernelNodeParams *launch);
sim_work sim_work_copy(const struct cudaMemcpy3DParms *copy);
sim_work sim_work_linear_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind);
sim_work sim_work_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                            enum cudaMemcpyKind kind);
sim_work sim_work_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset,
                              enum cudaMemcpyKind kind);
sim_work sim_work_fill(const struct cudaMemsetParams *fill);
sim_work sim_work_host(const struct cudaHostNodeParams *host);
sim_work sim_work_child(cudaGraph_t graph);
sim_work sim_work_record(cudaEvent_t event);
sim_work sim_work_wait(cudaEvent_t event);
/* Sets the address that the block will have. */
sim_work sim_work_allocation(void **address, size_t bytes, int device);
sim_work sim_work_free(const void *address);
sim_work sim_work_of_any_type(struct cudaGraphNodeParams *parameters);

/* An offset far past the variable could land in another block, so it is checked on its own. Null,
 * with the call's result set, on failure. */
char *sim_within_symbol(cuw_call *call, const void *symbol, size_t offset);

#endif
