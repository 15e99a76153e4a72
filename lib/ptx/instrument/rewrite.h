/* The state that the parts of the instrumenter share while they rewrite one function. */
#ifndef CUW_PTX_INSTRUMENT_REWRITE_H
#define CUW_PTX_INSTRUMENT_REWRITE_H

#include "ptx/instrument/instrument.h"
#include "ptx/instrument/recursion.h"
#include "ptx/origins.h"
#include <stdio.h>

/* What an access is compared with. */
typedef enum {
    CUW_CHECK_VARIABLE, /* its one root */
    CUW_CHECK_SHARED,   /* all shared memory of the block */
    CUW_CHECK_ROOTS,    /* any of its roots */
    CUW_CHECK_ADDRESS   /* whatever the address lies in */
} cuw_check_kind;

typedef struct {
    cuw_ptx_access access;
    cuw_check_kind kind;
    cuw_provenance from;
    bool is_widened; /* It may be to the aligned word around the bytes that are meant. */
    uint64_t site;
    size_t base_at, guard_at; /* the statements of its region that define them, plus 1; or 0 */
} cuw_check;

typedef struct {
    int count;
    cuw_check *checks;
    unsigned part;               /* the stretch of straight code that it was written to */
    uint64_t free_site;          /* the site's word, if it calls the wrapper of free; or else 0 */
    const cuw_check *value_test; /* of the floats that it stores; or null */
} cuw_statement_checks;

typedef struct {
    bool is_needed;
    int pointer;         /* an argument's place among the kernel's bounds, or -1 */
    bool awaits_look_up; /* It has been loaded, but the code that finds its bounds comes later. */
} cuw_root_use;

enum { CUW_MOST_PASSED = 8, CUW_ADDED_LIST_BYTES = 1024 };

/* What a function's callers must know of it. */
typedef struct {
    const cuw_ptx_function *body; /* or null */
    bool is_analysed;
    bool may_free; /* It is the device's free, or calls that, perhaps by way of others. */
    cuw_origins origins;
    int word_count;
    cuw_argument_word words[CUW_MOST_PASSED]; /* of its parameters, whose bounds it is given */
} cuw_callee;

typedef struct {
    cuw_arena *arena;
    cuw_instrumented *result;
    uint64_t hash;
    cuw_heap_use heap_use;
    /* These two have an element for each symbol of the module. */
    const cuw_recursion *recursion;
    cuw_callee *callees;

    FILE *out,
        *rare; /* where text goes now; and the slow paths, which follow the function's code */

    const cuw_ptx_function *function;
    const cuw_callee *own;
    cuw_checked_kernel *kernel; /* null for a called function */
    bool is_checked;
    bool recurs; /* then checks would multiply the stack that it needs, and overflow it */
    cuw_origins origins;
    cuw_statement_checks *statements;
    cuw_root_use *uses;
    unsigned labels;
    bool tests_values;
    uint8_t *float_types; /* of each register, if the function's stored values are tested */
} cuw_rewrite;

#define EMIT(rewrite, ...) fprintf((rewrite)->out, __VA_ARGS__)

/* plan.c: decides each access's check, and which bounds the kernel is given, up to `most`. */
void cuw_plan_checks(cuw_rewrite *rewrite, int most);
/* Adds the check's site to the module's, and returns its word. */
uint64_t cuw_plan_site(cuw_rewrite *rewrite, const cuw_ptx_statement *statement,
                       const cuw_check *check);

/* stored_values.c. The tests of several statements come after the last of them. So a statement
 * spoils the tests since `first` if it overwrites a register that they need. The last function
 * returns whether it has written a branch. */
void cuw_plan_value_tests(cuw_rewrite *rewrite);
bool cuw_spoils_value_test(const cuw_rewrite *rewrite, size_t first, size_t index);
bool cuw_write_value_tests(cuw_rewrite *rewrite, size_t first, size_t end);

/* body.c: writes the statements with their checks. */
void cuw_write_body(cuw_rewrite *rewrite);

/* conditions.c. The first adds to %cuw_ok and %cuw_misaligned what `check` needs, for the offsets
 * [from, to) from the register `base`. The second sets %cuw_go to whether to make the access. */
void cuw_write_condition(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base, int64_t from,
                         int64_t to);
void cuw_write_judgement(cuw_rewrite *rewrite, const cuw_check *check);
/* Sets %cuw_at32 or %cuw_at64. */
void cuw_write_address(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base, int64_t offset);
/* Passes our registers to the judge with that prefix, and sets %cuw_at32 to its verdict. */
void cuw_write_call_of_judge(cuw_rewrite *rewrite, const char *prefix);
/* Sets %cuw_base<root> and %cuw_size<root> from %cuw_pointer<root>. */
void cuw_write_look_up(cuw_rewrite *rewrite, unsigned root);
/* Sets %cuw_room32, and %cuw_low32 or %cuw_low64 to the variable's address in that space. */
void cuw_write_variable(cuw_rewrite *rewrite, cuw_ptx_space space, const cuw_ptx_symbol *variable);
/* Sets %cuw_low64 and %cuw_room64 for a root that is no variable. Returns how many bytes fit at
 * each offset below that room. */
int cuw_write_block_bounds(cuw_rewrite *rewrite, unsigned root);

/* passing.c. The first analyses the function when it is first asked about. */
const cuw_callee *cuw_callee_of(cuw_rewrite *rewrite, const cuw_ptx_symbol *function);
/* Returns the place of the root among the words whose bounds the function is given, or -1. */
int cuw_passed_place(const cuw_callee *function, const cuw_root *root);
/* Returns the root, plus 1, whose bounds the call with that index passes for the word; or 0. */
unsigned cuw_passed_root(const cuw_rewrite *rewrite, size_t call, cuw_argument_word word);
/* Tells whether that callee takes our parameters, as all do but those of the system. */
bool cuw_call_is_rewritten(const cuw_rewrite *rewrite, const cuw_ptx_operand *called);
void cuw_write_call(cuw_rewrite *rewrite, size_t index);
/* Writes text with one more item in the list that follows `name`, or in a new list after `comma`.
 */
void cuw_write_with_item(cuw_rewrite *rewrite, cuw_span text, cuw_span name, const char *comma,
                         const char *item);
/* Tells whether the statement is the brace that opens a call which passes bounds. No other call,
 * and so no look-up, may come between the stores of that call's arguments. */
bool cuw_opens_call_with_bounds(cuw_rewrite *rewrite, size_t index);
/* Lists our parameters of a function, as its header declares them or as a call names them. */
void cuw_list_added_parameters(const cuw_callee *function, bool declares,
                               char list[CUW_ADDED_LIST_BYTES]);
/* Takes a root's bounds from those parameters. If the caller knew them, it goes to
 * $cuw_given<label>.
 */
void cuw_write_given_bounds(cuw_rewrite *rewrite, unsigned root, int place, unsigned label);

/* Tells whether calls of the function go through a wrapper in heap_checks.ptx. */
static inline bool cuw_is_heap_function(const cuw_ptx_symbol *function) {
    return function->is_extern &&
           (cuw_span_is(function->name, "malloc") || cuw_span_is(function->name, "free"));
}

#endif
