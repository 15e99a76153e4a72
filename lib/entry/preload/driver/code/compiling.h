/* Has the driver compile and load instrumented PTX. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_COMPILING_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_COMPILING_H

#include "core/kernels/rewritten.h"
#include "entry/preload/driver/hook.h"
#include <cuda.h>

/* The first two parameters of every function that loads code: where to store the CUmodule or
 * CUlibrary, and the image or the name of its file. */
typedef struct HOOK_LAYOUT {
    void *loaded;
    const void *image;
} hook_load_arguments;

typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} hook_compiler_options;

enum { HOOK_MOST_OPTIONS = 64 };

/* Returns the options that the caller of a loading function has given for the compiler. */
hook_compiler_options hook_options_of(const hooked *load);

/* Returns the current device, or 0 if there is none. */
CUdevice hook_current_device(void);
/* Asks how many registers a kernel uses, which also makes the driver compile and load it. If memory
 * runs out, this empties the quarantine and tries once more. */
CUresult hook_registers_in(CUlibrary library, const char *symbol, int *registers);

/* Forwards the call `load` with the PTX `text` in place of its image. The text holds `kernel_count`
 * of the module's kernels, and `example` names one of them. If the driver refuses the text, this
 * prints that those kernels run unchecked, and returns false. */
bool hook_compile(const hooked *load, const cuw_module *module, const char *text,
                  size_t kernel_count, const char *example);

#endif
