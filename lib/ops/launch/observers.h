/* Attaches the checkers to a launch that runs in the executor, under --cpu or as a replay. */
#ifndef CUW_OPS_LAUNCH_OBSERVERS_H
#define CUW_OPS_LAUNCH_OBSERVERS_H

#include "checkers/access/observer.h"
#include "core/kernels/footprint.h"

/* The flags with which cuw_program_load must load a program for these checkers. */
unsigned cuw_observers_watches(void);

/* Sets the execution's observers, and `*footprint` if accesses are traced. `view` is null for the
 * simulator's memory. Returns false if memory has run out. */
bool cuw_observers_attach(cuw_execution *execution, cuw_call *call, const cuw_kernel *kernel,
                          cuw_memory_view *view, cuw_footprint **footprint);

#endif
