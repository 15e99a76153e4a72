/* The blocks of graphs' allocation nodes. Such a block has one address in every launch. So it keeps
 * its memory for as long as a node names it, or a launch has left it allocated. */
#ifndef CUW_DRIVER_GRAPHS_BLOCKS_H
#define CUW_DRIVER_GRAPHS_BLOCKS_H

#include "driver/driver.h"

typedef struct {
    CUdeviceptr address;
    size_t bytes;
    int device;
    cuw_sim_work before_free; /* the work that came before its latest free */
    size_t references;        /* of nodes, and one more while it is allocated */
    bool is_allocated;
    UT_hash_handle hh;
} sim_graph_block;

/* The new block has one reference. `users` has a bit for each other device that may use it. */
CUresult sim_graph_block_create(sim_graph_block **block, size_t bytes, int device, uint32_t users);
/* Null if no graph's block starts at the address. */
sim_graph_block *sim_graph_block_find(CUdeviceptr address);
void sim_graph_block_release(sim_graph_block *block);

/* Both take effect in the order of a stream that is not being captured. A free may have none. */
CUresult sim_graph_block_allocate(sim_graph_block *block, CUstream stream);
CUresult sim_graph_block_free(sim_graph_block *block, CUstream stream);

#endif
