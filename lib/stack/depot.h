/* Call stacks, each distinct one stored once for the life of the process. */
#ifndef CUW_STACK_DEPOT_H
#define CUW_STACK_DEPOT_H

#include "stack/modules.h"

enum { CUW_MAX_DEPTH = 48 };

/* The module is noted at capture, because it may be unloaded before a report needs it. */
typedef struct {
    uintptr_t pc; /* within the calling instruction */
    uintptr_t offset;
    const char *module;
} cuw_return;

typedef struct cuw_stack {
    const char *file; /* the call site as the API's macros gave it, or empty */
    int line;
    int depth;
    _Atomic int costly_checks;
    cuw_module_class
        origin;        /* who called the runtime; a framework also if it did so through a library */
    uint64_t site;     /* the same for stacks that differ only below the program's own frames */
    const char *entry; /* the library function that was called, or empty */
    cuw_return frames[];
} cuw_stack;

/* As a line: start at the code that a signal interrupted. */
enum { CUW_FROM_SIGNAL = -1 };

/* The calling thread's stack; an empty one if memory has run out. `file` may be null. */
const cuw_stack *cuw_depot_capture(const char *file, int line);

size_t cuw_depot_count(void);

/* True the first few times that it is asked of a stack: a costly check is then worth making,
 * whatever the time budget says. */
bool cuw_depot_is_new_to_us(const cuw_stack *stack);

/* Whether the frame's module is still where it was. */
bool cuw_depot_still_loaded(const cuw_return *frame);

#endif
