/* The interface by which the simulated driver, which has no checks of its own, informs the
 * checkers. */
#ifndef CUW_DEVICE_SIM_LISTENER_H
#define CUW_DEVICE_SIM_LISTENER_H

#include "device/device.h"
#include "ptx/execute/execute.h"
#include "report/finding.h"

/* The driver holds no lock while it calls these functions, except when it calls `watches`. */
typedef struct {
    /* Says why the driver has refused a call of that function. */
    void (*refused)(const char *function, cuw_report *why);
    /* A graph launch has allocated or freed a block, in stream order. */
    void (*graph_allocated)(cuw_stream stream, uintptr_t base, size_t bytes, int device);
    void (*graph_freed)(uintptr_t base);
    /* Returns which events kernels must report to their observers: the `watches` argument of
     * cuw_program_load. */
    unsigned (*watches)(void);
} cuw_sim_listener;

/* The driver finds no device unless this is set. */
CUW_SHARED extern const cuw_sim_listener *cuw_sim_active_listener;

/* Sets the observers of a launch, once the driver has accepted it. */
typedef struct {
    void (*attach)(void *data, cuw_execution *launch);
    void *data;
} cuw_sim_launch_checks;

/* The checks for the launches that this thread makes. While this is null, its launches run
 * unchecked. */
extern _Thread_local const cuw_sim_launch_checks *cuw_sim_checks;

/* The driver launches a graph by making one ordinary call for each node, which the hooks see.
 * During such a call, this is the stack that created the node. It is null if the stack of the
 * graph's launch is informative enough. */
CUW_SHARED extern _Thread_local const cuw_stack *cuw_sim_node_made_at;

CUW_SHARED extern _Thread_local bool cuw_sim_in_host_function;

/* The driver sets this function. It returns the error that a free by this thread would get because
 * of a stream capture, and invalidates the same captures. */
CUW_SHARED extern cuw_result (*_Atomic cuw_sim_try_free)(void);

/* Whether the driver created the stream to run a branch of a graph. The program does not know such
 * a stream. */
bool cuw_sim_is_graph_branch(cuw_stream stream);

#endif
