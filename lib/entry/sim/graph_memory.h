/* The blocks of graphs' allocation nodes.
 *
 * Such a block has one address in every launch. So the registry holds it for as long as a node
 * names it or the program has it. It can leak only between an allocation and a free. */
#ifndef CUW_ENTRY_SIM_GRAPH_MEMORY_H
#define CUW_ENTRY_SIM_GRAPH_MEMORY_H

#include "entry/sim/sim.h"

typedef struct sim_graph_block sim_graph_block;

/* These two give a reference. The second returns null if no graph's block starts at the address. */
cudaError_t sim_graph_block_create(sim_graph_block **block, size_t bytes, int device);
sim_graph_block *sim_graph_block_find(const void *address);
void sim_graph_block_retain(sim_graph_block *block);
/* Under no lock. */
void sim_graph_block_release(sim_graph_block *block);

struct cudaMemAllocNodeParams sim_graph_block_describe(const sim_graph_block *block);
bool sim_graph_block_is_allocated(const sim_graph_block *block);

/* Both take effect in the order of a stream that is not being captured. A free may have none. */
cudaError_t sim_graph_block_allocate(sim_graph_block *block, cuw_stream stream);
cudaError_t sim_graph_block_free(sim_graph_block *block, cuw_stream stream);

#endif
