/* Classifies PTX instructions: their modifiers, their results, and the memory that they access. */
#ifndef CUW_PTX_INSTRUCTIONS_H
#define CUW_PTX_INSTRUCTIONS_H

#include "ptx/module.h"

/* Advances `modifier` to the statement's next modifier, and returns false if there is none. Start
 * with an empty span at `statement->modifiers.at`. */
bool cuw_ptx_next_modifier(const cuw_ptx_statement *statement, cuw_span *modifier);

/* Returns the word's position, from 1, in a list such as " add sub ", or 0 if it is absent. The
 * list must begin and end with a space. */
int cuw_span_index_in(cuw_span word, const char *list);
/* These functions tell whether the opcode, or any of the modifiers, is in such a list. */
bool cuw_ptx_is(const cuw_ptx_statement *statement, const char *opcodes);
bool cuw_ptx_has(const cuw_ptx_statement *statement, const char *modifiers);
/* Returns the first state space among the modifiers, or CUW_PTX_GENERIC if there is none. */
cuw_ptx_space cuw_ptx_space_of(const cuw_ptx_statement *statement);

/* Returns the number of operands that the statement writes. Those operands come first. */
int cuw_ptx_results(const cuw_ptx_statement *statement);
/* Tells whether any statement of the function reads the result of the atomic operation. */
bool cuw_ptx_is_result_read(const cuw_ptx_function *function, const cuw_ptx_statement *atomic);
/* Returns the operand that names the target of a call, or null if the statement is not a call. */
const cuw_ptx_operand *cuw_ptx_callee(const cuw_ptx_statement *statement);
/* Returns the first operand with the given `position`, or null. */
const cuw_ptx_operand *cuw_ptx_operand_at(const cuw_ptx_statement *statement, int position);
/* Tells whether the statement only computes its results from its operands, so that it can safely be
 * executed earlier or twice. */
bool cuw_ptx_is_pure(const cuw_ptx_statement *statement);

typedef enum { CUW_PTX_READS, CUW_PTX_WRITES, CUW_PTX_UPDATES } cuw_ptx_effect;
typedef enum { CUW_PTX_BLOCK_SCOPE, CUW_PTX_DEVICE_SCOPE, CUW_PTX_SYSTEM_SCOPE } cuw_ptx_scope;

/* Returns the set of threads with which a fence or a strong access synchronises. */
cuw_ptx_scope cuw_ptx_scope_of(const cuw_ptx_statement *statement);

/* The ways in which a thread waits for its asynchronous copies. Each way has its own queue. */
typedef enum {
    CUW_PTX_NO_COPY,
    CUW_PTX_SMALL_COPIES, /* cp.async, which is completed by a group or by an mbarrier. */
    CUW_PTX_BULK_GROUPS,  /* cp.async.bulk with .bulk_group */
    CUW_PTX_BULK_BARRIER, /* cp.async.bulk with an mbarrier */
    CUW_PTX_COPY_QUEUES
} cuw_ptx_copy_queue;

/* PTX calls all but CUW_PTX_WEAK "strong": several threads may make such accesses to one address at
 * the same time. CUW_PTX_SWAPS is compare-and-swap. */
typedef enum { CUW_PTX_WEAK, CUW_PTX_VOLATILE, CUW_PTX_ATOMIC, CUW_PTX_SWAPS } cuw_ptx_strength;

cuw_ptx_strength cuw_ptx_strength_of(const cuw_ptx_statement *statement);

typedef struct {
    const cuw_ptx_operand *address;
    cuw_ptx_space space;
    cuw_ptx_effect effect;
    unsigned bytes, alignment; /* `bytes` is 0 if only `actual` gives the size. */
    /* A register that holds the size at run time, or a predicate that cancels the access; or
     * null. */
    const cuw_ptx_operand *actual;
    bool is_awaited; /* A barrier counts the bytes of the access, so it must not be skipped. */
    bool is_atomic;
} cuw_ptx_access;

/* Describes the statement's memory accesses outside the parameter space, and returns their number.
 * Accesses by matrix, tensor, texture and barrier instructions are not included. */
int cuw_ptx_accesses(const cuw_ptx_statement *statement, cuw_ptx_access accesses[2]);

#endif
