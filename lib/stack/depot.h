/* Call stacks, each distinct one stored once for the life of the process. */
#ifndef CUW_STACK_DEPOT_H
#define CUW_STACK_DEPOT_H

#include "stack/modules.h"

#include "stack/unwind.h"

struct cuw_stack {
    const char *file; /* the call site as the API's macros gave it, or empty */
    int line;
    int depth;
    _Atomic int costly_checks;
    /* Who called the runtime; a framework also if it did so through a library. */
    cuw_module_class origin;
    bool through_library; /* the call came by way of one of NVIDIA's */
    uint64_t site;        /* the same for stacks that differ only below the program's own frames */
    const char *entry;    /* the library function that was called, or empty */
    const char *label;    /* what the program calls the kernel that is launched here, or null */
    const struct cuw_frames *given; /* of device code, which has no return addresses; else null */
    cuw_return frames[];
};

/* The calling thread's stack; an empty one if memory has run out. `file` may be null. */
CUW_SHARED const cuw_stack *cuw_depot_capture(const char *file, int line);

/* The same stack with a lasting label. Past 16,384 such pairs, it is the stack itself. */
const cuw_stack *cuw_depot_with_label(const cuw_stack *stack, const char *label);

/* True the first few times that it is asked of a stack: a costly check is then worth making,
 * whatever the time budget says. */
bool cuw_depot_take_costly_check(const cuw_stack *stack);
/* Whether that would be true. */
bool cuw_depot_has_costly_check(const cuw_stack *stack);

#endif
