/* Finds the definitions that ours have displaced. */
#ifndef CUW_ENTRY_PRELOAD_NEXT_H
#define CUW_ENTRY_PRELOAD_NEXT_H

#include "base/base.h"

#define INTERPOSED __attribute__((visibility("default")))

typedef void *dlsym_function(void *handle, const char *symbol);
dlsym_function *real_dlsym(void);

/* dlsym itself. RTLD_NEXT means after this library. */
void *next_dlsym(void *handle, const char *symbol);

/* The definition that the caller would have reached without ours, or null. Its library may have
 * been loaded with RTLD_LOCAL, and may be one of the `libraries`, which end with null. */
void *next_definition(const char *symbol, void *caller, const char *const *libraries);
/* The base of the module that holds the address, or null. */
void *next_module_of(void *address);

/* Our hook for a driver function that was looked up by name, or else the function itself. */
void *hook_substitute(void *function);
bool hook_exists(const char *symbol);
/* Whether the name is one of cuBLAS's or its kin's, and so may be exported by this library too. */
bool hook_is_of_library(const char *symbol);
bool hook_driver_loaded(void);
/* The callback that Kokkos is given when it asks a tool's library for one. */
void *hook_kokkos_callback(void *tool, const char *symbol);

/* If the definition is a stub or a wrapper, this returns the one in the libraries themselves. */
void *next_behind(void *definition, const char *symbol, const char *const *libraries);

#endif
