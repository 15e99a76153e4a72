/* Remembers the image of each module and library, and answers a replay's questions to the driver.
 */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_LOADED_CODE_H
#define CUW_ENTRY_PRELOAD_DRIVER_LOADED_CODE_H

#include "base/base.h"

/* The owner is the CUmodule or CUlibrary that the driver has made of the image. */
void hook_code_loaded(const void *owner, bool is_library, const void *image);
void hook_code_unloaded(const void *owner);

/* The compute capability of a device, as in 90. */
int hook_architecture_of(int device);

#endif
