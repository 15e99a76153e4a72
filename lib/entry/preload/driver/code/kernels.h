/* What the driver says of a kernel's handle, and the arguments that an instrumented one takes. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_KERNELS_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_KERNELS_H

#include "ops/launch/launch.h"

const cuw_kernel *hook_describe_kernel(const void *handle);
/* The kernel's CUmodule or CUlibrary, or null if the driver does not tell. */
const void *hook_owner_of_kernel(const void *handle, bool *is_library);

typedef struct {
    cuw_launch launch;
    void **values, **extra; /* to give to the driver */
    cuw_check_parameter checks;
    void *few[32], **many;
} hook_arguments;

/* Describes a launch, and adds our parameter if the kernel is instrumented. False if the arguments
 * cannot be right, or memory has run out. Call the second in either case. */
bool hook_arguments_open(hook_arguments *arguments, const void *handle, cuw_stream stream,
                         void **values, void **extra);
void hook_arguments_close(hook_arguments *arguments);

#endif
