/* Tells the shared libraries that cuwarden treats specially from the program's own. A library is
 * known by its whole soname, or by a symbol that only it exports. Its folder never matters. */
#ifndef CUW_STACK_LIBRARIES_H
#define CUW_STACK_LIBRARIES_H

#include "base/base.h"

typedef enum {
    CUW_MODULE_PROGRAM,
    CUW_MODULE_RUNTIME,  /* ours, the runtime or the driver */
    CUW_MODULE_LIBRARY,  /* cuBLAS, cuFFT and their kin */
    CUW_MODULE_FRAMEWORK /* keeps pools of its own until exit, which its user cannot free */
} cuw_module_class;

/* The version after ".so" does not matter, so a library's file name can stand for its soname. */
CUW_SHARED cuw_module_class cuw_libraries_class_of_soname(const char *soname);

/* Whether it is an MPI library or an offloading runtime, which only probes for a GPU. */
CUW_SHARED bool cuw_libraries_works_without_gpu(const char *soname);

/* Whether this is the C library, the loader, or a compiler's runtime such as libstdc++. */
bool cuw_libraries_is_system(const char *soname);

/* Whether a module that exports this symbol belongs to a framework. Plugins have no soname. */
bool cuw_libraries_marks_framework(const char *symbol);

#endif
