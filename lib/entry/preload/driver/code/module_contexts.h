/* Remembers the context of each CUmodule that the driver creates for a CUlibrary. The driver has no
 * query for it, and a program may use the module while another context is current. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_MODULE_CONTEXTS_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_MODULE_CONTEXTS_H

#include <cuda.h>

/* Like cuLibraryGetModule, but in the context of the module `beside`, if that context is known. */
CUresult hook_library_module_in_context_of(CUmodule *module, CUlibrary library, CUmodule beside);

#endif
