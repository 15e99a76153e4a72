/* Remembers the context of each module that the driver makes of a library. The driver does not tell
 * it, and a program may use the module while another context is current. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_MODULE_CONTEXTS_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_MODULE_CONTEXTS_H

#include <cuda.h>

/* As cuLibraryGetModule, but in the context of the module `beside`, if that is known. */
CUresult hook_library_module_beside(CUmodule *module, CUlibrary library, CUmodule beside);

#endif
