/* Tells which library a place in device code belongs to. Some libraries race on purpose, and a
 * user's own code must never be taken for theirs because of how a file or a folder is named. */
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

/* Goes by the outermost namespace in a function's mangled name. */
cuw_device_library cuw_library_of_symbol(const char *symbol);

/* Goes by the file that a line lies in, for code that was compiled with -G. */
cuw_device_library cuw_library_of_line(const cuw_ptx_module *module, const char *file);

#endif
