/* Symbol interposition: finds the real definitions that our exported symbols hide, and declares
 * what our dlsym needs from the hooks. */
#ifndef CUW_ENTRY_PRELOAD_NEXT_H
#define CUW_ENTRY_PRELOAD_NEXT_H

#include "base/base.h"

#define INTERPOSED __attribute__((visibility("default")))

typedef void *dlsym_function(void *handle, const char *symbol);
dlsym_function *real_dlsym(void);

/* Calls the real dlsym. RTLD_NEXT searches the libraries that come after this one. */
void *next_dlsym(void *handle, const char *symbol);

/* Returns the definition that `caller` would have reached without ours, or null. Its library may
 * have been loaded with RTLD_LOCAL, so this also searches the caller's module and those of the
 * `libraries` that are loaded. That list ends with null. */
void *next_definition(const char *symbol, void *caller, const char *const *libraries);
/* Returns the base address of the module that holds the address, or null. */
void *next_module_of(void *address);

/* Returns our hook for the driver function at this address, or the same address if it has none. */
void *hook_substitute(void *function);
bool hook_exists(const char *symbol);
/* Returns whether the name has the prefix of a math library, such as "cublas", and so may be
 * exported by this library too. */
bool hook_is_of_library(const char *symbol);
bool hook_driver_loaded(void);
/* Returns the callback to give to Kokkos when it looks up `symbol` in a tool's library. */
void *hook_kokkos_callback(void *tool, const char *symbol);

/* Returns the definition of `symbol` in one of the loaded `libraries`, for when `definition` may be
 * only a stub or a wrapper. Returns `definition` if it is in one of them, or if none has the
 * symbol. */
void *next_behind_stub(void *definition, const char *symbol, const char *const *libraries);

#endif
