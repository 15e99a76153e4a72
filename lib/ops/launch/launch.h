/* Checks kernel launches. */
#ifndef CUW_OPS_LAUNCH_LAUNCH_H
#define CUW_OPS_LAUNCH_LAUNCH_H

#include "core/call.h"
#include "ptx/instrument/checks.h"
#include "registry/kernels.h"

typedef struct {
    unsigned grid[3], block[3], cluster[3]; /* `cluster` is all zeros if the launch gives none. */
    size_t dynamic_bytes;
    bool is_cooperative;
} cuw_launch_shape;

typedef struct {
    const cuw_kernel *kernel;
    cuw_stream stream;
    /* The arguments: either `values` points to each of them, or `buffer` holds them all. */
    const void *const *values;
    const void *buffer;
    size_t buffer_bytes;
    /* An instrumented kernel's extra parameter, which the check fills in. */
    cuw_check_parameter *checks;
    const void *handle; /* The driver's handle of the kernel. */
    cuw_launch_shape shape;
} cuw_launch;

/* The program's label for the kernels that this thread launches, or null. The string must stay
 * valid for the rest of the run. */
CUW_SHARED extern _Thread_local const char *cuw_launch_label;

/* Returns the flags with which cuw_program_load must load programs under --cpu. */
CUW_SHARED unsigned cuw_launch_watches(void);

CUW_SHARED void cuw_check_launch(cuw_call *call, const cuw_launch *launch,
                                 const cuw_real_call *real);
/* Prepares an instrumented kernel's bounds, before the kernel is added to a graph as a node. */
CUW_SHARED void cuw_check_graph_kernel(cuw_call *call, const cuw_launch *launch);

/* Counts a kernel or library call that a dry run has skipped. Ends the process once max_launches is
 * exceeded. */
void cuw_launch_count_skipped(cuw_call *call, const char *symbol);

/* Records that all work so far has ended. With CUDA_LAUNCH_BLOCKING, that is known when a launch
 * returns a fault. */
void cuw_launch_end_earlier_work(void);

#endif
