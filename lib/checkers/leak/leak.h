/* Reports live blocks as leaks, grouped by stack, largest first and then their total.
 * Makes no CUDA call. */
#ifndef CUW_CHECKERS_LEAK_LEAK_H
#define CUW_CHECKERS_LEAK_LEAK_H

#include "report/finding.h"

typedef struct {
    cuw_leak_occasion when;
    uint32_t context;  /* at a reset */
    uint64_t from, to; /* two checkpoints */
    const cuw_block *arena;
    uint32_t owner;
    /* At exit. A program that fails seldom cleans up, so its leaks are printed as one line. */
    int exit_status;
    void (*written)(void); /* if set, runs after all are written and before any handler does */
} cuw_leak_scope;

/* `at` is where the check was asked for, or null. Returns whether any block leaked. */
bool cuw_leaks_report(const cuw_leak_scope *scope, const cuw_stack *at);

#endif
