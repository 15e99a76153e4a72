/* The runtime finds the driver's functions through dlsym, and Kokkos those of a tool.
 *
 * dlsym tells what RTLD_NEXT and RTLD_DEFAULT mean by its return address, so it must be reached by
 * a tail call: the Makefile always optimises this file, and never instruments it. */
#include "entry/preload/next.h"
#include <dlfcn.h>
#include <string.h>

/* With no driver in the process, our hooks must not make it seem that there is one. */
__attribute__((noinline)) static void *find_hooked(void *handle, const char *symbol) {
    void *volatile found = real_dlsym()(handle == RTLD_DEFAULT ? RTLD_NEXT : handle, symbol);
    return hook_substitute(found);
}

/* A library's function is replaced by ours, if the library has it and we export it too. */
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
