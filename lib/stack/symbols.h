/* Turns a stack into the program's frames, leaving out our own and the runtime's. */
#ifndef CUW_STACK_SYMBOLS_H
#define CUW_STACK_SYMBOLS_H

#include "stack/depot.h"

/* Longer names and paths are cut. */
enum { CUW_MAX_SYMBOL = 1000 };

/* Unknown strings are empty. */
typedef struct {
    const char *function, *file, *module;
    int line;
    uintptr_t offset;
    cuw_module_class whose; /* the class of the module */
} cuw_frame;

typedef struct cuw_frames {
    int count;
    const cuw_frame *at;
} cuw_frames;

/* The frames last until exit; there are none if memory has run out. Needs CUW_LOCK_REPORT and a
 * large stack. */
cuw_frames cuw_symbols_resolve(const cuw_stack *stack);

/* A lasting, readable form of a C++ name, or else of the name itself. Needs a large stack. */
CUW_SHARED const char *cuw_symbols_demangle(const char *name);

#endif
