/* The state that the parts of the instrumenter share while they rewrite one function. */
#ifndef CUW_PTX_REWRITE_H
#define CUW_PTX_REWRITE_H

#include "ptx/instrument.h"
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
    uint64_t site;
    size_t base_at, guard_at; /* the statements of its region that define them, plus 1; or 0 */
} cuw_check;

typedef struct {
    int count;
    cuw_check *checks;
    unsigned part; /* the stretch of straight code that it was written to */
} cuw_statement_checks;

typedef struct {
    bool is_needed;
    int pointer; /* an argument's place among the kernel's bounds, or -1 */
} cuw_root_use;

typedef struct {
    cuw_arena *arena;
    cuw_instrumented *result;
    uint64_t hash;

    FILE *out,
        *rare; /* where text goes now; and the slow paths, which follow the function's code */

    const cuw_ptx_function *function;
    cuw_checked_kernel *kernel; /* null for a called function */
    bool is_checked;
    bool recurs; /* then checks would multiply the stack that it needs, and overflow it */
    cuw_origins origins;
    cuw_statement_checks *statements;
    cuw_root_use *uses;
    unsigned labels;
} cuw_rewrite;

#define EMIT(rewrite, ...) fprintf((rewrite)->out, __VA_ARGS__)

/* plan.c: decides each access's check, and which bounds the kernel is given, up to `most`. */
void cuw_plan_checks(cuw_rewrite *rewrite, int most);

/* body.c: writes the statements with their checks. */
void cuw_write_body(cuw_rewrite *rewrite);
/* Writes text with one more item in the list that follows `name`, or in a new list after `comma`.
 */
void cuw_write_with_item(cuw_rewrite *rewrite, cuw_span text, cuw_span name, const char *comma,
                         const char *item);

/* conditions.c. The first adds to %cuw_ok and %cuw_misaligned what `check` needs, for the offsets
 * [from, to) from the register `base`. The second sets %cuw_go to whether to make the access. */
void cuw_write_condition(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base, int64_t from,
                         int64_t to);
void cuw_write_judgement(cuw_rewrite *rewrite, const cuw_check *check);
/* Sets %cuw_base<root> and %cuw_size<root> from %cuw_pointer<root>. */
void cuw_write_look_up(cuw_rewrite *rewrite, unsigned root);

#endif
