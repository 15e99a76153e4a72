/* The stack depot, which stores each distinct call stack once for the life of the process. */
#ifndef CUW_STACK_DEPOT_H
#define CUW_STACK_DEPOT_H

#include "stack/modules.h"

#include "stack/unwind.h"

struct cuw_stack {
    const char *file; /* The call site's file, as passed by the API's macros, or empty. */
    int line;
    int depth;
    _Atomic int costly_checks;
    /* The class of the code that called the CUDA runtime. A call that a framework makes through one
     * of NVIDIA's libraries counts as the framework's. */
    cuw_module_class origin;
    bool through_library; /* The call came through one of NVIDIA's libraries. */
    /* A hash of the call site. It ignores the frames inside CUDA and cuwarden that are deeper than
     * the program's innermost frame. */
    uint64_t site;
    const char *entry; /* The library function that the program called, or empty. */
    const char *label; /* The program's label for the kernel that is launched here, or null. */
    /* The symbolised frames of device code, which has no return addresses. Null for a host
     * stack. */
    const struct cuw_frames *given;
    cuw_return_address frames[];
};

/* Returns the calling thread's stack, or an empty stack if memory has run out. `file` may be
 * null. */
CUW_SHARED const cuw_stack *cuw_depot_capture(const char *file, int line);

/* Returns a copy of the stack with the label, which must stay valid until exit. Once 16,384 such
 * copies exist, further pairs get the unlabelled stack. */
const cuw_stack *cuw_depot_with_label(const cuw_stack *stack, const char *label);

/* Returns true for the first few calls with each stack. The caller then makes an expensive check
 * regardless of the time budget. */
bool cuw_depot_take_costly_check(const cuw_stack *stack);
/* Tells whether cuw_depot_take_costly_check would return true, without using up a check. */
bool cuw_depot_has_costly_check(const cuw_stack *stack);

#endif
