/* Reports live blocks as leaks, grouped by call stack, with the largest group first and a total at
 * the end. Makes no CUDA call. */
#ifndef CUW_CHECKERS_LEAK_LEAK_H
#define CUW_CHECKERS_LEAK_LEAK_H

#include "report/finding.h"

typedef struct {
    cuw_leak_occasion when;
    uint32_t context;  /* For CUW_LEAKS_AT_RESET. */
    uint64_t from, to; /* The two checkpoints of CUW_LEAKS_BETWEEN. */
    const cuw_block *arena;
    uint32_t owner;
    /* The program's status, at exit. A program that fails seldom cleans up, so its leaks are
     * printed as one line. */
    int exit_status;
    void (*written)(void); /* If set, runs after all leaks are written and before any handler. */
} cuw_leak_scope;

/* `at` is the stack that asked for the check, or null. Returns whether any block leaked. */
bool cuw_leaks_report(const cuw_leak_scope *scope, const cuw_stack *at);

#endif
