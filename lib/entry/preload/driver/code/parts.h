/* A rewritten library is loaded in parts (ptx/instrument/parts.h). The program holds the handle of
 * part 0, and each other part is loaded when the program first asks for one of its kernels. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_PARTS_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_PARTS_H

#include "core/kernels/rewritten.h"
#include "entry/preload/driver/hook.h"

/* Makes the call `load` with the module's instrumented text, or with its first part if the others
 * can wait. Returns false if the driver refuses that text, or memory has run out. */
bool hook_parts_load(const hooked *load, const cuw_module *module);
/* Forgets a CUmodule or CUlibrary that the program unloads, and unloads its later parts. */
void hook_parts_unload(const void *owner);

/* Returns the library that the program holds, if `library` is a later part of it; or else
 * `library` itself. */
const void *hook_parts_whole(const void *library);
/* Returns the loaded part of the program's library that has the kernel, or else `library`. */
const void *hook_parts_holding(const void *library, const char *symbol);

#endif
