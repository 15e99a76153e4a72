/* What an instruction does with its operands. */
#ifndef CUW_PTX_INSTRUCTIONS_H
#define CUW_PTX_INSTRUCTIONS_H

#include "ptx/module.h"

/* Steps from one modifier, or at first from an empty span at their start, to the next. */
bool cuw_ptx_next_modifier(const cuw_ptx_statement *statement, cuw_span *modifier);

/* A word's place, from 1, in a list such as " add sub "; or 0. */
int cuw_span_place(cuw_span word, const char *list);
/* Whether the opcode, or one of the modifiers, is in such a list. */
bool cuw_ptx_is(const cuw_ptx_statement *statement, const char *opcodes);
bool cuw_ptx_has(const cuw_ptx_statement *statement, const char *modifiers);
/* The first state space among its modifiers. */
cuw_ptx_space cuw_ptx_space_of(const cuw_ptx_statement *statement);

/* How many of its leading operands it writes. */
int cuw_ptx_results(const cuw_ptx_statement *statement);
/* Whether any statement of the function reads the result of that atomic operation. */
bool cuw_ptx_is_result_read(const cuw_ptx_function *function, const cuw_ptx_statement *atomic);
/* What it calls, or null. */
const cuw_ptx_operand *cuw_ptx_callee(const cuw_ptx_statement *statement);
/* The first operand at a position, or null. */
const cuw_ptx_operand *cuw_ptx_operand_at(const cuw_ptx_statement *statement, int position);
/* Whether it only computes its results from its operands, so that it may be done earlier or twice.
 */
bool cuw_ptx_is_pure(const cuw_ptx_statement *statement);

typedef enum { CUW_PTX_READS, CUW_PTX_WRITES, CUW_PTX_UPDATES } cuw_ptx_effect;
typedef enum { CUW_PTX_BLOCK_SCOPE, CUW_PTX_DEVICE_SCOPE, CUW_PTX_SYSTEM_SCOPE } cuw_ptx_scope;

/* The threads with which a fence or a strong access synchronises. */
cuw_ptx_scope cuw_ptx_scope_of(const cuw_ptx_statement *statement);

/* How a thread waits for its asynchronous copies. Each way has a queue of its own. */
typedef enum {
    CUW_PTX_NO_COPY,
    CUW_PTX_SMALL_COPIES, /* cp.async, which a group or an mbarrier can complete */
    CUW_PTX_BULK_GROUPS,  /* cp.async.bulk with .bulk_group */
    CUW_PTX_BULK_BARRIER, /* cp.async.bulk with an mbarrier */
    CUW_PTX_COPY_QUEUES
} cuw_ptx_copy_queue;

/* All but the first are what PTX calls strong: threads may use them on one address at once. */
typedef enum { CUW_PTX_WEAK, CUW_PTX_VOLATILE, CUW_PTX_ATOMIC, CUW_PTX_SWAPS } cuw_ptx_strength;

cuw_ptx_strength cuw_ptx_strength_of(const cuw_ptx_statement *statement);

typedef struct {
    const cuw_ptx_operand *address;
    cuw_ptx_space space;
    cuw_ptx_effect effect;
    unsigned bytes, alignment;     /* no bytes: only `actual` tells */
    const cuw_ptx_operand *actual; /* a register with the size, or a predicate that cancels it */
    bool is_awaited;               /* a barrier counts its bytes, so it cannot be left out */
    bool is_atomic;
} cuw_ptx_access;

/* Returns how many accesses it makes outside the parameter space. Those of matrices, tensors,
 * textures and barriers are not told. */
int cuw_ptx_accesses(const cuw_ptx_statement *statement, cuw_ptx_access accesses[2]);

#endif
