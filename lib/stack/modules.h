/* The program's executable and shared libraries. */
#ifndef CUW_STACK_MODULES_H
#define CUW_STACK_MODULES_H

#include "stack/libraries.h"

/* A code address. Its module is noted early, because that may be unloaded before a report. */
typedef struct {
    uintptr_t pc; /* within the calling instruction */
    uintptr_t offset;
    const char *module; /* lasting; empty if it is not known */
    cuw_module_class whose;
} cuw_return;

/* Sets the offset, the module and its class for each frame. */
void cuw_modules_locate(cuw_return *frames, int count);
/* Whether the frame's module is still where it was. */
bool cuw_modules_still_hold(const cuw_return *frame);
/* The path by which to open a module. The executable's works even if it has been replaced. */
const char *cuw_modules_file(const char *module);
/* True only if none of the code addresses can ever be unloaded. */
bool cuw_modules_last(const uintptr_t *pcs, int count);
/* Grows when a library is unloaded. */
uint64_t cuw_modules_unloads(void);
/* Whether a library with this file name is loaded. */
bool cuw_modules_include(const char *name);
/* Whether the program, or a library that is not ours, names this dynamic symbol. */
CUW_SHARED bool cuw_modules_import(const char *symbol);

/* `patterns` are the shell's, and end with null. */
CUW_SHARED bool cuw_matches_any(const char *text, const char *const *patterns);

#endif
