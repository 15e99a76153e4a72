/* Finds the definitions that ours have displaced. */
#ifndef CUW_ENTRY_PRELOAD_NEXT_H
#define CUW_ENTRY_PRELOAD_NEXT_H

#include "base/base.h"

#define INTERPOSED __attribute__((visibility("default")))

typedef void *dlsym_function(void *handle, const char *symbol);
dlsym_function *real_dlsym(void);

/* dlsym itself. RTLD_NEXT means after this library. */
void *next_dlsym(void *handle, const char *symbol);

/* Our hook for a driver function that was looked up by name, or else the function itself. */
void *hook_substitute(void *function);
bool hook_exists(const char *symbol);
bool hook_driver_loaded(void);

#endif
