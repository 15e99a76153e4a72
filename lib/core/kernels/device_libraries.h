/* Tells which library a place in device code belongs to. Some libraries race on purpose, so a
 * user's own code must never be mistaken for library code because of a file or folder name. */
#ifndef CUW_CORE_KERNELS_DEVICE_LIBRARIES_H
#define CUW_CORE_KERNELS_DEVICE_LIBRARIES_H

#include "ptx/module.h"

typedef enum {
    CUW_NO_LIBRARY,
    CUW_LIBRARY_CUB,
    CUW_LIBRARY_THRUST,
    CUW_LIBRARY_LIBCUDACXX,
    CUW_LIBRARY_GROUPS,
    CUW_LIBRARY_KOKKOS
} cuw_device_library;

/* Identifies the library by the outermost namespace in a function's mangled name. */
cuw_device_library cuw_library_of_symbol(const char *symbol);

/* Identifies the library by a line's source file, for code that was compiled with -G. */
cuw_device_library cuw_library_of_line(const cuw_ptx_module *module, const char *file);

#endif
