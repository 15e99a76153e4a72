/* The memory blocks of graphs' allocation nodes. Such a block has the same address in every launch.
 * So it keeps its memory as long as a node refers to it, or a launch has left it allocated. */
#ifndef CUW_DRIVER_GRAPHS_BLOCKS_H
#define CUW_DRIVER_GRAPHS_BLOCKS_H

#include "driver/driver.h"

typedef struct {
    CUdeviceptr address;
    size_t bytes;
    int device;
    cuw_sim_work before_free; /* The work that was queued before its latest free. */
    size_t references;        /* One for each node, and one more while it is allocated. */
    bool is_allocated;
    UT_hash_handle hh;
} sim_graph_block;

/* The new block has one reference. `users` has a bit for each other device that may use it. */
CUresult sim_graph_block_create(sim_graph_block **block, size_t bytes, int device, uint32_t users);
/* Returns null if no graph's block starts at the address. */
sim_graph_block *sim_graph_block_find(CUdeviceptr address);
void sim_graph_block_release(sim_graph_block *block);

/* Allocate and free the block in the order of a stream that is not being captured. For a
 * synchronous free, the stream is null. */
CUresult sim_graph_block_allocate(sim_graph_block *block, CUstream stream);
CUresult sim_graph_block_free(sim_graph_block *block, CUstream stream);

#endif
