/* Remembers the image of each module and library, for replays. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_LOADED_CODE_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_LOADED_CODE_H

#include "ops/replay/code.h"

/* The owner is the CUmodule or CUlibrary that the driver has made of the image. */
void hook_code_loaded(const void *owner, bool is_library, const void *image);
void hook_code_unloaded(const void *owner);
/* Returns the code that a kernel belongs to, or null for a kernel of NVIDIA's libraries. */
cuw_loaded_code *hook_code_of(const void *handle, const char *symbol);

/* Returns the compute capability of a device as one number, such as 90 for 9.0. */
int hook_architecture_of(int device);

#endif
