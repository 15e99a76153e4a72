/* Reads the dynamic section of a loaded module: its soname and its dynamic symbols. */
#ifndef CUW_STACK_DYNAMIC_H
#define CUW_STACK_DYNAMIC_H

#include "base/base.h"
#include <link.h>

/* The pointers point into the module, and are valid while the loader's lock keeps it loaded. */
typedef struct {
    const char *soname; /* Empty if the module has no soname. */
    const char *strings;
    size_t string_bytes;
    const ElfW(Sym) * symbols;
    size_t symbol_count;
} cuw_dynamic;

/* Tells whether the address lies in one of the module's loaded segments. */
bool cuw_dynamic_holds(const struct dl_phdr_info *module, uintptr_t address);

/* A module without a usable dynamic section gives no soname, strings or symbols. */
cuw_dynamic cuw_dynamic_read(const struct dl_phdr_info *module);

/* Returns the name of a symbol that the module defines, or null if it only imports that symbol. */
const char *cuw_dynamic_export(const cuw_dynamic *dynamic, size_t index);

#endif
