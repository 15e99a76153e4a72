/* The state that the parts of the instrumenter share while they rewrite one function. */
#ifndef CUW_PTX_INSTRUMENT_REWRITE_H
#define CUW_PTX_INSTRUMENT_REWRITE_H

#include "ptx/instrument/instrument.h"
#include "ptx/instrument/recursion.h"
#include "ptx/origins.h"
#include <stdio.h>

/* The bounds that an access is checked against. */
typedef enum {
    CUW_CHECK_VARIABLE, /* Those of the variable that is the address's only root. */
    CUW_CHECK_SHARED,   /* Those of the thread block's whole shared memory. */
    CUW_CHECK_ROOTS,    /* Those of any of the address's roots. */
    CUW_CHECK_ADDRESS   /* Those of whichever block contains the address. */
} cuw_check_kind;

typedef struct {
    cuw_ptx_access access;
    cuw_check_kind kind;
    cuw_provenance from;
    bool is_widened; /* The access may be to the aligned word around the intended bytes. */
    uint64_t site;
    /* 1 plus the indices of the statements that define the address register and the guard, or 0 if
     * the definition is outside the access's region (see body.c). */
    size_t base_at, guard_at;
} cuw_check;

typedef struct {
    int count;
    cuw_check *checks;
    unsigned part;      /* The number of the basic block of the output that holds the statement. */
    uint64_t free_site; /* The site word if the statement calls the wrapper of free; otherwise 0. */
    const cuw_check *value_test; /* The test of the floats that the statement stores, or null. */
} cuw_statement_checks;

typedef struct {
    bool is_needed;
    int pointer; /* The index of an argument in the kernel's `bounds`, or -1. */
    /* The root has been loaded, but the look-up of its bounds is not yet written. */
    bool awaits_look_up;
} cuw_root_use;

enum { CUW_MOST_PASSED = 8, CUW_ADDED_LIST_BYTES = 1024 };

/* The facts about a function that are needed to rewrite calls of it. */
typedef struct {
    const cuw_ptx_function *body; /* Null if the module only declares the function. */
    bool is_analysed;
    bool may_free; /* The function is the device's free, or calls it directly or indirectly. */
    cuw_origins origins;
    int word_count;
    /* The pointer parameters whose bounds the callers pass. */
    cuw_argument_word words[CUW_MOST_PASSED];
} cuw_callee;

typedef struct {
    cuw_arena *arena;
    cuw_instrumented *result;
    uint64_t hash;
    cuw_heap_use heap_use;
    /* These two have an element for each symbol of the module. */
    const cuw_recursion *recursion;
    cuw_callee *callees;

    /* `out` is the current output. `rare` collects the slow paths, which are appended after the
     * function's code. */
    FILE *out, *rare;

    const cuw_ptx_function *function;
    const cuw_callee *own;
    cuw_checked_kernel *kernel; /* Null unless the function is a kernel that is checked. */
    bool is_checked;
    /* A recursive function gets no checks, because they would multiply its stack use and overflow
     * the stack. */
    bool recurs;
    cuw_origins origins;
    cuw_statement_checks *statements;
    cuw_root_use *uses;
    unsigned labels;
    bool tests_values;
    /* The float type of each register, or null if stored values are not tested. */
    uint8_t *float_types;
} cuw_rewrite;

#define EMIT(rewrite, ...) fprintf((rewrite)->out, __VA_ARGS__)

/* Chooses the check for each access, and up to `most` arguments whose bounds the kernel receives.
 * See plan.c. */
void cuw_plan_checks(cuw_rewrite *rewrite, int most);
/* Adds the check's site to the module's list, and returns its site word. */
uint64_t cuw_plan_site(cuw_rewrite *rewrite, const cuw_ptx_statement *statement,
                       const cuw_check *check);

/* The tests for NaNs and infinities, in stored_values.c. The tests of a range of statements are
 * written after the whole range, so cuw_spoils_value_test tells whether statement `index`
 * overwrites a register that a test since statement `first` needs. cuw_write_value_tests returns
 * whether it has written a branch. */
void cuw_plan_value_tests(cuw_rewrite *rewrite);
bool cuw_spoils_value_test(const cuw_rewrite *rewrite, size_t first, size_t index);
bool cuw_write_value_tests(cuw_rewrite *rewrite, size_t first, size_t end);

/* Writes the function's statements with their checks. See body.c. */
void cuw_write_body(cuw_rewrite *rewrite);

/* The following functions, in conditions.c, write PTX. "Sets" refers to what that PTX does.
 *
 * Checks the offsets [from, to) from the register `base`. Sets %cuw_in to whether they are in
 * bounds, and %cuw_at32 to the address bits that violate the alignment. */
void cuw_write_condition(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base, int64_t from,
                         int64_t to);
/* Runs the full check of one access, and clears %cuw_go if the access must be skipped. */
void cuw_write_full_check(cuw_rewrite *rewrite, const cuw_check *check);
/* Sets %cuw_at32 or %cuw_at64, whichever suits the state space, to `base` plus `offset`. */
void cuw_write_address(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base, int64_t offset);
/* Calls the PTX function <prefix>judge with the access that the %cuw_ registers describe, and sets
 * %cuw_at32 to whether the access should be performed. */
void cuw_write_call_of_judge(cuw_rewrite *rewrite, const char *prefix);
/* Sets %cuw_base<root> and %cuw_size<root> from %cuw_pointer<root>. */
void cuw_write_look_up(cuw_rewrite *rewrite, unsigned root);
/* Sets %cuw_room32 to the variable's size, and %cuw_low32 or %cuw_low64 to its address in
 * `space`. */
void cuw_write_variable(cuw_rewrite *rewrite, cuw_ptx_space space, const cuw_ptx_symbol *variable);
/* Sets %cuw_low64 and %cuw_room64 to the base and the limit of a root that is not a variable.
 * Returns the access size, in bytes, that is valid at every offset below that limit. */
int cuw_write_block_bounds(cuw_rewrite *rewrite, unsigned root);

/* The remaining functions, in passing.c, pass bounds from callers to callees.
 *
 * Returns the facts about a function, and analyses the function on the first request. */
const cuw_callee *cuw_callee_of(cuw_rewrite *rewrite, const cuw_ptx_symbol *function);
/* Returns the root's index in `function->words`, or -1 if callers do not pass its bounds. */
int cuw_passed_place(const cuw_callee *function, const cuw_root *root);
/* Returns 1 plus the root whose bounds the call statement passes for `word`, or 0 if there is
 * none. */
unsigned cuw_passed_root(const cuw_rewrite *rewrite, size_t call, cuw_argument_word word);
/* Tells whether a call gets our additional parameters. All calls do except those of external
 * functions, of which only malloc and free may be redirected to wrappers. */
bool cuw_call_is_rewritten(const cuw_rewrite *rewrite, const cuw_ptx_operand *called);
void cuw_write_call(cuw_rewrite *rewrite, size_t index);
/* Writes `text` with `item` appended to the parenthesised list that follows `name`. If there is no
 * such list, writes `comma` and a new list. */
void cuw_write_with_item(cuw_rewrite *rewrite, cuw_span text, cuw_span name, const char *comma,
                         const char *item);
/* Tells whether the statement is the brace that opens a call sequence which passes bounds. No other
 * call, and therefore no bounds look-up, may come between the stores of that call's arguments. */
bool cuw_opens_call_with_bounds(cuw_rewrite *rewrite, size_t index);
/* Formats the parameters that we add to a function: as declarations for its header if `declares` is
 * set, and otherwise as the arguments of a call. */
void cuw_list_added_parameters(const cuw_callee *function, bool declares,
                               char list[CUW_ADDED_LIST_BYTES]);
/* Writes code that loads a root's bounds from the added parameters, and jumps to $cuw_given<label>
 * if the caller knew the bounds. */
void cuw_write_given_bounds(cuw_rewrite *rewrite, unsigned root, int place, unsigned label);

/* Tells whether calls of the function go through a wrapper in heap_checks.ptx. */
static inline bool cuw_is_heap_function(const cuw_ptx_symbol *function) {
    return function->is_extern &&
           (cuw_span_is(function->name, "malloc") || cuw_span_is(function->name, "free"));
}

#endif
