/* Whose code a shared library is. */
#ifndef CUW_STACK_MODULES_H
#define CUW_STACK_MODULES_H

#include "base/base.h"

typedef enum {
    CUW_MODULE_PROGRAM,
    CUW_MODULE_RUNTIME,  /* ours, the runtime or the driver */
    CUW_MODULE_LIBRARY,  /* cuBLAS, cuFFT and their kin */
    CUW_MODULE_FRAMEWORK /* keeps pools of its own until exit, which its user cannot free */
} cuw_module_class;

CUW_SHARED cuw_module_class cuw_modules_classify(const char *path);

/* `patterns` are the shell's, and end with null. */
CUW_SHARED bool cuw_matches_any(const char *text, const char *const *patterns);

#endif
