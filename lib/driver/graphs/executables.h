/* Executable graphs. Each holds a topologically sorted copy of its graph. */
#ifndef CUW_DRIVER_GRAPHS_EXECUTABLES_H
#define CUW_DRIVER_GRAPHS_EXECUTABLES_H

#include "driver/graphs/graphs.h"

typedef struct {
    cuw_sim_object object;
    sim_graph *graph;
    unsigned long long flags;
    CUevent
        /* This event is recorded after each launch, so that launches run in order even in different
         * streams. It is null until the first launch. */
        ended;
} sim_executable;

/* Finds the executable's copy of a node of the original graph, or of one of its child graphs. */
CUresult sim_executable_node(CUgraphExec executable, CUgraphNode original, sim_node **node);
/* Replaces the work of an executable's node, if CUDA allows that change. The caller must still
 * release `work`. */
CUresult sim_executable_update_node(sim_node *node, sim_work *work);

#endif
