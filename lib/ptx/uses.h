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
    CUW_USE_ANY = 1,          /* The value has some effect. */
    CUW_USE_BRANCH = 2,       /* It decides a branch, or a compare-and-swap compares with it. */
    CUW_USE_WAIT = 4,         /* That branch repeats, leaves or skips a loop that can poll. */
    CUW_USE_EQUALITY = 8,     /* It is tested for equality. */
    CUW_USE_STORED = 16,      /* A result that is computed from it is stored. */
    CUW_USE_RETURNED = 32,    /* The function returns it, so the caller's uses count too. */
    CUW_USE_BEFORE_SWAP = 64, /* A compare-and-swap can run after the statement. */
    CUW_USE_TRIED = 128,      /* It is an operand of an atomic whose result decides a branch. */
    CUW_USE_FOR_DATA = 256    /* It is a store of what was loaded, and no fence comes before it. */
};

typedef struct {
    const cuw_ptx_module *module;
    const cuw_ptx_function *function;
    const cuw_origins *origins;
    /* Tells whether a call may reach a compare-and-swap. */
    bool (*may_swap)(const cuw_ptx_operand *callee, const void *data);
    const void *data;
} cuw_uses_request;

/* Returns, for each statement, the uses of what it loads or of what the function that it calls
 * returns. */
const uint16_t *cuw_uses_find(cuw_arena *arena, const cuw_uses_request *request);

#endif
