/* Kernel launches. */
#ifndef CUW_OPS_LAUNCH_H
#define CUW_OPS_LAUNCH_H

#include "core/call.h"
#include "registry/kernels.h"

typedef struct {
    const cuw_kernel *kernel;
    cuw_stream stream;
    /* A pointer to each argument, or else all of them in one buffer. */
    const void *const *values;
    const void *buffer;
    size_t buffer_bytes;
} cuw_launch;

/* `real` is null in a dry run, where the kernel is skipped. */
CUW_SHARED void cuw_check_launch(cuw_call *call, const cuw_launch *launch,
                                 const cuw_real_call *real);

#endif
