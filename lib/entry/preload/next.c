/* Looks up the real functions behind our interposed ones, with the C library's own dlsym. */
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

void *next_module_of(void *address) {
    Dl_info info = {0};
    dladdr(address, &info);
    return info.dli_fbase;
}

static void *find_in(const char *name, const char *symbol) {
    static char ours;
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    void *found = library ? next_dlsym(library, symbol) : NULL;
    return next_module_of(found) == next_module_of(&ours) ? NULL : found;
}

void *next_definition(const char *symbol, void *caller, const char *const *libraries) {
    Dl_info info = {0};
    dladdr(caller, &info);
    void *found = next_dlsym(RTLD_NEXT, symbol);
    found = found ? found : find_in(info.dli_fname, symbol);
    for (; !found && *libraries; libraries++)
        found = find_in(*libraries, symbol);
    return found;
}

void *next_behind_stub(void *definition, const char *symbol, const char *const *libraries) {
    void *first = NULL;
    for (; *libraries; libraries++) {
        void *found = find_in(*libraries, symbol);
        if (found == definition)
            return found;
        first = first ? first : found;
    }
    return first ? first : definition;
}
