/* Walks the calling thread's stack, and recognises one that it has walked before. */
#ifndef CUW_STACK_UNWIND_H
#define CUW_STACK_UNWIND_H

#include "stack/depot.h"

typedef struct {
    /* The line, so that call sites which the compiler merged stay apart; then the addresses. */
    uintptr_t key[1 + CUW_MAX_DEPTH];
    int depth;
} cuw_trace;

typedef const cuw_stack *cuw_interner(const cuw_trace *trace, const char *file);

/* `intern` is called only for a stack that this thread does not remember. It may return null. */
const cuw_stack *cuw_unwind(const char *file, int line, cuw_interner *intern);

#endif
