/* Executable graphs. Each is a sorted copy of its graph. */
#ifndef CUW_DRIVER_GRAPHS_EXECUTABLES_H
#define CUW_DRIVER_GRAPHS_EXECUTABLES_H

#include "driver/graphs/graphs.h"

typedef struct {
    cuw_sim_object object;
    sim_graph *graph;
    unsigned long long flags;
    CUevent
        ended; /* Its launches follow each other, whatever their streams. Null until the first. */
} sim_executable;

/* Finds the executable's copy of a node of its graph, or of a child. */
CUresult sim_executable_node(CUgraphExec executable, CUgraphNode original, sim_node **node);
/* Gives an executable's node other work, as far as CUDA allows. The caller still releases it. */
CUresult sim_executable_update_node(sim_node *node, sim_work *work);

#endif
