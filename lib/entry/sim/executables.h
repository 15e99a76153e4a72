/* Executable graphs. Each is a sorted copy of its graph, whose nodes a launch queues one after the
 * other in its stream, through the calls that check them. */
#ifndef CUW_ENTRY_SIM_EXECUTABLES_H
#define CUW_ENTRY_SIM_EXECUTABLES_H

#include "entry/sim/graphs.h"

/* The executable's copy of a node of its graph or of a child, or null. */
cudaGraphNode_t sim_executable_node(cudaGraphExec_t executable, cudaGraphNode_t node);
/* Gives an executable's node other work, as far as CUDA allows. The caller still releases it. */
cudaError_t sim_executable_update_node(cudaGraphNode_t node, sim_work *work);
/* The stream is not being captured. */
cudaError_t sim_executable_launch(cudaGraphExec_t executable, cuw_stream stream);

#endif
