/* Finds what a function does with each value that it loads. The race checker needs this to tell a
 * flag, whose value decides what a thread does next, from data, which is only computed with.
 *
 * The analysis starts at the instructions that consume a value, such as branches and stores, and
 * follows their inputs backward until nothing changes. It ignores the order of the statements. If
 * it cannot follow a value, it assumes that the value is a flag, so that no false race results. */
#ifndef CUW_PTX_USES_H
#define CUW_PTX_USES_H

#include "ptx/origins.h"

enum {
    CUW_USE_ANY = 1, /* The value has some effect. */
    /* The value decides a branch, or a compare-and-swap compares memory with it. */
    CUW_USE_BRANCH = 2,
    CUW_USE_WAIT = 4,         /* The branch repeats, leaves or skips a loop that may poll memory. */
    CUW_USE_EQUALITY = 8,     /* The value is tested for equality. */
    CUW_USE_STORED = 16,      /* A result that is computed from the value is stored. */
    CUW_USE_RETURNED = 32,    /* The function returns the value, so the caller's uses count too. */
    CUW_USE_BEFORE_SWAP = 64, /* A compare-and-swap can run after the statement. */
    CUW_USE_TRIED = 128,   /* The value is an operand of an atomic whose result decides a branch. */
    CUW_USE_FOR_DATA = 256 /* The statement stores loaded data, and no fence comes before it. */
};

typedef struct {
    const cuw_ptx_module *module;
    const cuw_ptx_function *function;
    const cuw_origins *origins;
    /* Tells whether a call may reach a compare-and-swap. */
    bool (*may_swap)(const cuw_ptx_operand *callee, const void *data);
    const void *data;
} cuw_uses_request;

/* Returns CUW_USE_ flags for each statement. They describe the uses of the value that the statement
 * loads or, for a call, of the value that the callee returns. */
const uint16_t *cuw_uses_find(cuw_arena *arena, const cuw_uses_request *request);

#endif
