/* Describes kernels from their handles, and builds the arguments of instrumented kernels. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_KERNELS_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_KERNELS_H

#include "ops/launch/launch.h"

const cuw_kernel *hook_describe_kernel(const void *handle);
/* Returns the kernel's CUmodule or CUlibrary, or null if the driver does not tell. */
const void *hook_owner_of_kernel(const void *handle, bool *is_library);

typedef struct {
    cuw_launch launch;
    void **values, **extra; /* The kernelParams and extra to pass to the driver. */
    cuw_check_parameter checks;
    void *few[32], **many;
} hook_arguments;

/* Describes a launch, and adds our parameter if the kernel is instrumented. Returns false if the
 * arguments do not match the kernel's parameters, or memory has run out. The caller must call
 * hook_arguments_close in either case. */
bool hook_arguments_open(hook_arguments *arguments, const void *handle, cuw_stream stream,
                         void **values, void **extra);
void hook_arguments_close(hook_arguments *arguments);

#endif
