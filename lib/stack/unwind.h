/* Unwinds the calling thread's stack, and quickly recognises stacks that it has seen before. */
#ifndef CUW_STACK_UNWIND_H
#define CUW_STACK_UNWIND_H

#include "base/block.h"

enum { CUW_MAX_DEPTH = 48 };
/* Pass this as the line to start the stack at the code that a signal interrupted. */
enum { CUW_FROM_SIGNAL = -1 };

typedef struct {
    /* The line number, and then the return addresses. The line distinguishes call sites that the
     * compiler has merged. */
    uintptr_t key[1 + CUW_MAX_DEPTH];
    int depth;
    uint64_t unloads; /* The value of cuw_modules_unloads when the trace was taken. */
} cuw_trace;

typedef const cuw_stack *cuw_interner(const cuw_trace *trace, const char *file);

/* Returns the calling thread's stack. `intern` is called only if the stack is not in this thread's
 * cache. If `intern` returns null, so does this function. */
const cuw_stack *cuw_unwind(const char *file, int line, cuw_interner *intern);

/* Tells whether the calling thread's stack has a frame of the function that starts at this
 * address. */
bool cuw_unwind_is_within(uintptr_t function);

#endif
