/* Answers questions about the loaded modules: the executable and its shared libraries. */
#ifndef CUW_STACK_MODULES_H
#define CUW_STACK_MODULES_H

#include "stack/libraries.h"

/* A return address. Its module is recorded when the stack is captured, because the module may be
 * unloaded before a report is written. */
typedef struct {
    uintptr_t pc; /* An address within the calling instruction. */
    uintptr_t offset;
    const char *module; /* The module's path, valid until exit; empty if it is not known. */
    cuw_module_class whose;
} cuw_return_address;

/* Sets the offset, the module and its class for each frame. */
void cuw_modules_locate(cuw_return_address *frames, int count);
/* Tells whether the frame's module is still loaded at the same address. */
bool cuw_modules_is_still_loaded(const cuw_return_address *frame);
/* Returns the path for opening a module. For the executable, the path works even if the file has
 * been replaced. */
const char *cuw_modules_file(const char *module);
/* Returns true only if none of the code addresses can ever be unloaded. */
bool cuw_modules_are_permanent(const uintptr_t *pcs, int count);
/* Returns a counter that increases whenever a library is unloaded. */
uint64_t cuw_modules_unloads(void);
/* Tells whether a library with this file name is loaded. */
bool cuw_modules_include(const char *name);
/* Tells whether any module, other than cuwarden and CUDA's runtime and driver, has this name in its
 * dynamic string table. */
CUW_SHARED bool cuw_modules_import(const char *symbol);

/* Tells whether the text matches any of a null-terminated list of shell patterns. */
CUW_SHARED bool cuw_matches_any(const char *text, const char *const *patterns);

#endif
