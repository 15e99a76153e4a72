/* Kernel launches. */
#ifndef CUW_OPS_LAUNCH_LAUNCH_H
#define CUW_OPS_LAUNCH_LAUNCH_H

#include "core/call.h"
#include "ptx/instrument/checks.h"
#include "registry/kernels.h"

typedef struct {
    unsigned grid[3], block[3], cluster[3]; /* The last is zeroes if the launch names none. */
    size_t dynamic_bytes;
    bool is_cooperative;
} cuw_launch_shape;

typedef struct {
    const cuw_kernel *kernel;
    cuw_stream stream;
    /* A pointer to each argument, or else all of them in one buffer. */
    const void *const *values;
    const void *buffer;
    size_t buffer_bytes;
    cuw_check_parameter *checks; /* to be filled in, if the kernel is instrumented */
    const void *handle;          /* the driver's, of the kernel */
    cuw_launch_shape shape;
} cuw_launch;

/* What the program calls the kernels that this thread launches now; lasting, or null. */
CUW_SHARED extern _Thread_local const char *cuw_launch_label;

/* What programs for the CPU are to be loaded with. */
CUW_SHARED unsigned cuw_launch_watches(void);

CUW_SHARED void cuw_check_launch(cuw_call *call, const cuw_launch *launch,
                                 const cuw_real_call *real);
/* Before the kernel becomes a node of a graph. */
CUW_SHARED void cuw_check_graph_kernel(cuw_call *call, const cuw_launch *launch);

/* A dry run has skipped that kernel or library call. Past max_launches this ends the process. */
void cuw_launch_count_skipped(cuw_call *call, const char *symbol);

#endif
