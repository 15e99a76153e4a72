/* Interposes dlsym, through which the CUDA runtime finds the driver's functions, frameworks find
 * those of the math libraries, and Kokkos finds a tool's callbacks. Each gets our hook instead.
 *
 * The real dlsym uses its return address to interpret RTLD_NEXT and RTLD_DEFAULT, so it must be
 * reached by a tail call. That is why entry/build.mk always optimises this file, and never
 * instruments it. */
#include "entry/preload/next.h"
#include <dlfcn.h>
#include <string.h>

/* Looks up a driver function, and returns our hook for it. The search skips our own exports, so
 * that a process without a driver does not seem to have one. */
__attribute__((noinline)) static void *find_hooked(void *handle, const char *symbol) {
    void *volatile found = real_dlsym()(handle == RTLD_DEFAULT ? RTLD_NEXT : handle, symbol);
    return hook_substitute(found);
}

/* Looks up a function of a math library. Returns our wrapper instead, if the library has the
 * function and we export it too. */
__attribute__((noinline)) static void *find_in_library(void *handle, const char *symbol) {
    static char ours;
    void *own = real_dlsym()(RTLD_DEFAULT, symbol);
    void *volatile found = real_dlsym()(handle == RTLD_DEFAULT ? RTLD_NEXT : handle, symbol);
    return found && next_module_of(own) == next_module_of(&ours) ? own : found;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSED void *dlsym(void *handle, const char *symbol) {
    if (handle != RTLD_NEXT && symbol[0] == 'c' && symbol[1] == 'u' && hook_exists(symbol) &&
        (handle != RTLD_DEFAULT || !hook_driver_loaded()))
        return find_hooked(handle, symbol);
    if (handle != RTLD_NEXT && symbol[0] == 'c' && symbol[1] == 'u' && hook_is_of_library(symbol))
        return find_in_library(handle, symbol);
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT &&
        !strncmp(symbol, "kokkosp_", strlen("kokkosp_")))
        return hook_kokkos_callback(handle, symbol);
    return real_dlsym()(handle, symbol);
}
