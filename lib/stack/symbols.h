/* Symbolises a stack, leaving out the frames of cuwarden and the CUDA runtime. */
#ifndef CUW_STACK_SYMBOLS_H
#define CUW_STACK_SYMBOLS_H

#include "stack/depot.h"

/* Longer names and paths are truncated. */
enum { CUW_MAX_SYMBOL = 1000 };

/* Unknown strings are empty. */
typedef struct {
    const char *function, *file, *module;
    int line;
    uintptr_t offset;
    cuw_module_class whose; /* The class of the module. */
} cuw_frame;

typedef struct cuw_frames {
    int count;
    const cuw_frame *at;
} cuw_frames;

/* Returns frames that stay valid until exit, or no frames if memory has run out. Needs
 * CUW_LOCK_REPORT and a large stack. */
cuw_frames cuw_symbols_resolve(const cuw_stack *stack);

/* Returns the demangled form of a C++ name, or a copy of any other name. The result stays valid
 * until exit. Needs a large stack. */
CUW_SHARED const char *cuw_symbols_demangle(const char *name);

#endif
