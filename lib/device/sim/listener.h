/* How the checks listen to the simulated driver, which has none of its own. */
#ifndef CUW_DEVICE_SIM_LISTENER_H
#define CUW_DEVICE_SIM_LISTENER_H

#include "device/device.h"
#include "ptx/execute/execute.h"
#include "report/finding.h"

/* The driver holds no lock while it calls these, except for the last. */
typedef struct {
    /* Says why the driver has refused a call of that function. */
    void (*refused)(const char *function, cuw_report *why);
    /* A graph's launch has allocated or freed a block, in the order of the stream. */
    void (*graph_allocated)(cuw_stream stream, uintptr_t base, size_t bytes, int device);
    void (*graph_freed)(uintptr_t base);
    /* Returns what kernels are to tell their observers, as for cuw_program_load. */
    unsigned (*watches)(void);
} cuw_sim_listener;

/* The driver finds no device unless this is set. */
CUW_SHARED extern const cuw_sim_listener *cuw_sim_listens;

/* Sets the observers of a launch, once the driver has accepted it. */
typedef struct {
    void (*attach)(void *data, cuw_execution *launch);
    void *data;
} cuw_sim_launch_checks;

/* It applies to the launches that this thread makes while it is set. Any other runs unchecked. */
extern _Thread_local const cuw_sim_launch_checks *cuw_sim_checks;

/* The driver launches a graph by making one ordinary call for each node, which the hooks see. While
 * it does so, this tells where the node was made, if that says more than the launch's place. */
CUW_SHARED extern _Thread_local const cuw_stack *cuw_sim_node_made_at;

CUW_SHARED extern _Thread_local bool cuw_sim_in_host_function;

/* The driver sets this. It fails, and invalidates captures, as a free by this thread would. */
CUW_SHARED extern cuw_result (*_Atomic cuw_sim_try_free)(void);

/* Tells whether the stream only plays a branch of a graph, and so is not one of the program's. */
bool cuw_sim_is_graph_branch(cuw_stream stream);

#endif
