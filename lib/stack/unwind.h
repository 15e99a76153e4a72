/* Walks the calling thread's stack, and recognises one that it has walked before. */
#ifndef CUW_STACK_UNWIND_H
#define CUW_STACK_UNWIND_H

#include "base/block.h"

enum { CUW_MAX_DEPTH = 48 };
/* As a line: start at the code that a signal interrupted. */
enum { CUW_FROM_SIGNAL = -1 };

typedef struct {
    /* The line, so that call sites which the compiler merged stay apart; then the addresses. */
    uintptr_t key[1 + CUW_MAX_DEPTH];
    int depth;
    uint64_t unloads; /* cuw_modules_unloads at the time */
} cuw_trace;

typedef const cuw_stack *cuw_interner(const cuw_trace *trace, const char *file);

/* `intern` is called only for a stack that this thread does not remember. It may return null. */
const cuw_stack *cuw_unwind(const char *file, int line, cuw_interner *intern);

/* Whether the calling thread's stack holds a frame of the function that starts at this address. */
bool cuw_unwind_is_within(uintptr_t function);

#endif
