/* Distinguishes the shared libraries that cuwarden treats specially from the program's own. A
 * library is recognised by its whole soname, or by a symbol that only it exports, and never by its
 * folder. */
#ifndef CUW_STACK_LIBRARIES_H
#define CUW_STACK_LIBRARIES_H

#include "base/base.h"

typedef enum {
    CUW_MODULE_PROGRAM,
    CUW_MODULE_RUNTIME, /* cuwarden, the CUDA runtime or the driver. */
    CUW_MODULE_LIBRARY, /* One of NVIDIA's libraries, such as cuBLAS or cuFFT. */
    /* A library that keeps memory pools until exit, which its user cannot free. */
    CUW_MODULE_FRAMEWORK
} cuw_module_class;

/* The version after ".so" does not matter, so a library's file name can stand for its soname. */
CUW_SHARED cuw_module_class cuw_libraries_class_of_soname(const char *soname);

/* Tells whether the library is an MPI library or an offloading runtime. Those probe for a GPU, and
 * continue if there is none. */
CUW_SHARED bool cuw_libraries_works_without_gpu(const char *soname);

/* Tells whether this is the C library, the loader, or a compiler's runtime such as libstdc++. */
bool cuw_libraries_is_system(const char *soname);

/* Tells whether a module that exports this symbol belongs to a framework. This identifies plugins,
 * which have no soname. */
bool cuw_libraries_marks_framework(const char *symbol);

#endif
