/* Loads an instrumented library in parts (ptx/instrument/parts.h). The program holds the handle of
 * part 0, and each later part is loaded when the program first asks for one of its kernels. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_PARTS_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_PARTS_H

#include "core/kernels/rewritten.h"
#include "entry/preload/driver/hook.h"

/* Forwards the call `load` with the module's instrumented PTX, or with only part 0 if the other
 * parts can be loaded later. Returns false if the driver refuses the PTX, or memory has run out. */
bool hook_parts_load(const hooked *load, const cuw_module *module);
/* Forgets a CUmodule or CUlibrary that the program unloads, and unloads its later parts. */
void hook_parts_unload(const void *owner);

/* If `library` is a later part, returns part 0, whose handle the program holds. Otherwise returns
 * `library` itself. */
const void *hook_parts_whole(const void *library);
/* Returns the loaded part of the program's library that has the kernel, or else `library`. */
const void *hook_parts_holding(const void *library, const char *symbol);

#endif
