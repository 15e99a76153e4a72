#include "entry/preload/next.h"
#include <dlfcn.h>

dlsym_function *real_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    static dlsym_function *_Atomic real;
    for (size_t i = 0; !real && i < CUW_COUNT(versions); i++)
        real = (dlsym_function *)(uintptr_t)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return real;
}

void *next_dlsym(void *handle, const char *symbol) {
    return real_dlsym()(handle, symbol);
}
