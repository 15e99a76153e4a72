/* Kernel launches. */
#ifndef CUW_OPS_LAUNCH_H
#define CUW_OPS_LAUNCH_H

#include "ops/copy.h"

typedef struct {
    const char *name; /* lasting */
    cuw_stream stream;
    bool known; /* whether the parameters are */
    int parameter_count;
    const uint32_t *sizes;
    const void *const *values;
} cuw_launch;

/* `real` is null in a dry run, where the kernel is skipped. */
CUW_SHARED void cuw_check_launch(cuw_call *call, const cuw_launch *launch,
                                 const cuw_real_call *real);

#endif
