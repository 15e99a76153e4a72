/* Passes the bounds of a pointer's object to a called function, in additional parameters.
 *
 * The caller often knows the object when the callee could not find it: shared, local and device
 * variables are not in the block table, and an address such as &a[i] may already lie outside its
 * block. If both the size and the variable are zero, the caller does not know the object, and the
 * callee searches the table. */
#include "ptx/instrument/checks.h"
#include "ptx/instrument/rewrite.h"
#include <inttypes.h>

/* A call's arguments are stored between the brace that opens its sequence and the call. */
static size_t start_of_sequence(const cuw_ptx_function *caller, size_t call) {
    size_t at = call;
    while (at && caller->statements[at].depth >= caller->statements[call].depth)
        at--;
    return at;
}

/* Returns 1 plus the root that the given word of the call's arguments certainly comes from, or 0 if
 * there is no single such root. */
static unsigned root_of_word(const cuw_origins *origins, const cuw_ptx_function *caller,
                             size_t call, cuw_argument_word word) {
    const cuw_ptx_statement *statement = &caller->statements[call];
    size_t place = (size_t)(cuw_ptx_callee(statement) - statement->operands) + 1 + word.parameter;
    if (place >= statement->operand_count || !statement->depth)
        return 0;
    for (size_t at = call, start = start_of_sequence(caller, call); --at > start;) {
        const cuw_ptx_statement *store = &caller->statements[at];
        if (!cuw_ptx_is(store, " st ") || !cuw_ptx_has(store, " b64 u64 s64 ") ||
            store->operand_count < 2 || store->operands->kind != CUW_PTX_VARIABLE ||
            store->operands->symbol != statement->operands[place].symbol)
            continue;
        for (int k = 1; k < store->operand_count; k++)
            if ((uint64_t)store->operands->value + 8UL * (size_t)(k - 1) == word.offset) {
                cuw_provenance from = cuw_origins_of(origins, caller, at, &store->operands[k]);
                return from.count == 1 && !from.is_loose ? *from.roots + 1 : 0;
            }
    }
    return 0;
}

int cuw_passed_place(const cuw_callee *function, const cuw_root *root) {
    for (int i = 0; root->parameter && i < function->word_count; i++)
        if (function->words[i].parameter == root->parameter - 1 &&
            function->words[i].offset == root->offset)
            return i;
    return -1;
}

static void want_bounds(cuw_callee *function, unsigned index) {
    const cuw_root *root = &function->origins.roots[index];
    if (root->parameter && root->parameter <= UINT16_MAX && root->offset <= UINT16_MAX &&
        function->word_count < CUW_MOST_PASSED && cuw_passed_place(function, root) < 0)
        function->words[function->word_count++] =
            (cuw_argument_word){(uint16_t)(root->parameter - 1), (uint16_t)root->offset};
}

static void want_bounds_of_accesses(cuw_callee *function, size_t index) {
    cuw_ptx_access accesses[2];
    for (int i = cuw_ptx_accesses(&function->body->statements[index], accesses); i--;) {
        cuw_provenance from =
            cuw_origins_of(&function->origins, function->body, index, accesses[i].address);
        if (cuw_ptx_may_be_global(accesses[i].space) && from.count == 1 && !from.is_loose)
            want_bounds(function, *from.roots);
    }
}

/* An indirect call with one argument and no result may be that of a virtual destructor. */
static bool may_delete(const cuw_rewrite *rewrite, const cuw_ptx_statement *call) {
    const cuw_ptx_operand *called = cuw_ptx_callee(call);
    enum { CALLEE_ARGUMENT_AND_PROTOTYPE = 3 };
    return rewrite->heap_use == CUW_HEAP_RECORDED && called == call->operands &&
           called->kind != CUW_PTX_FUNCTION && call->operand_count == CALLEE_ARGUMENT_AND_PROTOTYPE;
}

/* Finds which bounds a function wants from its callers, and whether it may free memory. A recursive
 * function takes no bounds because it has no checks. Nor does a function whose address is taken,
 * because it must match the prototype of indirect calls. */
/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST_CALL */
static const cuw_callee *analyse(cuw_rewrite *rewrite, const cuw_ptx_symbol *symbol, int depth) {
    enum { DEEPEST_CALL = 1000 };
    cuw_callee *own = &rewrite->callees[symbol->number];
    if (own->is_analysed || !own->body)
        return own;
    if (depth > DEEPEST_CALL)
        cuw_arena_fail(rewrite->arena, "calls nest more than %d deep", DEEPEST_CALL);
    own->is_analysed = true;
    cuw_origins_find(rewrite->arena, own->body, &own->origins);
    bool takes_bounds = !symbol->is_taken && rewrite->recursion[symbol->number] != CUW_RECURS;
    for (size_t i = 0; i < own->body->statement_count; i++) {
        const cuw_ptx_operand *called = cuw_ptx_callee(&own->body->statements[i]);
        if (takes_bounds)
            want_bounds_of_accesses(own, i);
        own->may_free |= called && may_delete(rewrite, &own->body->statements[i]);
        if (!called || called->kind != CUW_PTX_FUNCTION)
            continue;
        const cuw_callee *inner = analyse(rewrite, called->symbol, depth + 1);
        own->may_free |= inner->may_free;
        for (int k = 0; takes_bounds && k < inner->word_count; k++) {
            unsigned root = root_of_word(&own->origins, own->body, i, inner->words[k]);
            if (root)
                want_bounds(own, root - 1);
        }
    }
    return own;
}

const cuw_callee *cuw_callee_of(cuw_rewrite *rewrite, const cuw_ptx_symbol *function) {
    return analyse(rewrite, function, 0);
}

unsigned cuw_passed_root(const cuw_rewrite *rewrite, size_t call, cuw_argument_word word) {
    unsigned root = rewrite->is_checked && !rewrite->recurs
                        ? root_of_word(&rewrite->origins, rewrite->function, call, word)
                        : 0;
    const cuw_root *found = root ? &rewrite->origins.roots[root - 1] : NULL;
    return found && found->kind == CUW_ROOT_VARIABLE &&
                   !cuw_variable_has_bounds(found->symbol, CUW_PTX_GENERIC)
               ? 0
               : root;
}

/* Sets %cuw_low64, %cuw_room64 and %cuw_at32 to the base, the size and the variable. A pointer that
 * is not the base of its block may have been shifted there from another block, so its bounds are
 * passed as unknown. */
static void write_object(cuw_rewrite *rewrite, unsigned index) {
    const cuw_root *root = &rewrite->origins.roots[index];
    int pointer = rewrite->uses[index].pointer;
    if (root->kind == CUW_ROOT_VARIABLE) {
        cuw_write_variable(rewrite, CUW_PTX_GENERIC, root->symbol);
        EMIT(rewrite, "cvt.u64.u32 %%cuw_room64, %%cuw_room32;\nmov.u32 %%cuw_at32, %u;\n",
             root->symbol->number + 1);
        return;
    }
    int narrowest = cuw_write_block_bounds(rewrite, index);
    if (pointer >= 0)
        EMIT(rewrite, "ld.param.u64 %%cuw_at64, [%.*s+%d];\n", CUW_SPAN(root->symbol->name),
             (int)root->offset);
    else
        EMIT(rewrite, "mov.b64 %%cuw_at64, %%cuw_pointer%u;\n", index);
    EMIT(rewrite,
         "setp.eq.and.u64 %%cuw_in, %%cuw_at64, %%cuw_low64, %%cuw_current;\n"
         "setp.ne.and.u64 %%cuw_in, %%cuw_room64, 0, %%cuw_in;\n"
         "add.u64 %%cuw_room64, %%cuw_room64, %d;\n"
         "selp.b64 %%cuw_room64, %%cuw_room64, 0, %%cuw_in;\nmov.u32 %%cuw_at32, 0;\n",
         narrowest - 1);
    if (cuw_passed_place(rewrite->own, root) >= 0)
        EMIT(rewrite,
             "mov.u32 %%cuw_at32, %%cuw_variable%u;\nsetp.ne.u32 %%cuw_in, %%cuw_at32, 0;\n"
             "@%%cuw_in mov.b64 %%cuw_room64, %%cuw_size%u;\n",
             index, index);
}

/* Declares and stores the arguments for one word. `root` is as cuw_passed_root returns it. */
static void write_argument(cuw_rewrite *rewrite, int place, unsigned root) {
    if (root)
        write_object(rewrite, root - 1);
    else
        EMIT(rewrite,
             "mov.u64 %%cuw_low64, 0;\nmov.u64 %%cuw_room64, 0;\nmov.u32 %%cuw_at32, 0;\n");
    EMIT(rewrite,
         ".param .b64 cuw_base%d, cuw_size%d;\n.param .b32 cuw_variable%d;\n"
         "st.param.b64 [cuw_base%d], %%cuw_low64;\nst.param.b64 [cuw_size%d], %%cuw_room64;\n"
         "st.param.b32 [cuw_variable%d], %%cuw_at32;\n",
         place, place, place, place, place, place);
}

void cuw_list_added_parameters(const cuw_callee *function, bool declares,
                               char list[CUW_ADDED_LIST_BYTES]) {
    cuw_text text = cuw_text_over(list, CUW_ADDED_LIST_BYTES);
    cuw_text_add(&text, declares ? ".param .b64 cuw_launch" : "cuw_word");
    for (int i = 0; i < function->word_count; i++)
        cuw_text_add(&text,
                     declares ? ", .param .b64 cuw_given_base%d, .param .b64 cuw_given_size%d, "
                                ".param .b32 cuw_given_variable%d"
                              : ", cuw_base%d, cuw_size%d, cuw_variable%d",
                     i, i, i);
}

bool cuw_call_is_rewritten(const cuw_rewrite *rewrite, const cuw_ptx_operand *called) {
    return !called->symbol || !called->symbol->is_extern ||
           (rewrite->heap_use == CUW_HEAP_RECORDED && cuw_is_heap_function(called->symbol));
}

/* Writes a call with the added arguments: the launch word, and any bounds that the callee wants.
 * After a call that may free memory, all bounds that were found earlier are marked as stale. */
void cuw_write_call(cuw_rewrite *rewrite, size_t index) {
    const cuw_ptx_operand *called = cuw_ptx_callee(&rewrite->function->statements[index]);
    cuw_span text = rewrite->function->statements[index].text;
    char added[CUW_ADDED_LIST_BYTES];
    const cuw_callee *callee = called->kind == CUW_PTX_FUNCTION
                                   ? cuw_callee_of(rewrite, called->symbol)
                                   : &(const cuw_callee){0};
    EMIT(rewrite, "{\n.param .b64 cuw_word;\nst.param.b64 [cuw_word], %%cuw_launch;\n");
    for (int i = 0; i < callee->word_count; i++) {
        unsigned root = cuw_passed_root(rewrite, index, callee->words[i]);
        write_argument(rewrite, i, root && !rewrite->uses[root - 1].awaits_look_up ? root : 0);
    }
    uint64_t free_site = rewrite->statements[index].free_site;
    if (free_site)
        EMIT(rewrite, ".param .b64 cuw_site;\nst.param.b64 [cuw_site], 0x%" PRIx64 ";\n",
             free_site);
    if (called->symbol && called->symbol->is_extern) {
        int before = (int)(called->text.at - text.at);
        EMIT(rewrite, "%.*s__cuw_", before, text.at);
        text = (cuw_span){called->text.at, text.length - before};
    }
    cuw_list_added_parameters(callee, false, added);
    cuw_write_with_item(rewrite, text, called->text, ", ",
                        free_site ? "cuw_word, cuw_site" : added);
    bool may_free = callee->may_free || may_delete(rewrite, &rewrite->function->statements[index]);
    EMIT(rewrite, "}\n%s", may_free ? "mov.pred %cuw_current, 0;\n" : "");
}

bool cuw_opens_call_with_bounds(cuw_rewrite *rewrite, size_t index) {
    const cuw_ptx_statement *brace = &rewrite->function->statements[index],
                            *end =
                                rewrite->function->statements + rewrite->function->statement_count;
    for (const cuw_ptx_statement *at = brace + 1; at < end && at->depth > brace->depth; at++) {
        const cuw_ptx_operand *called = cuw_ptx_callee(at);
        if (called && called->kind == CUW_PTX_FUNCTION)
            return cuw_callee_of(rewrite, called->symbol)->word_count;
    }
    return false;
}

void cuw_write_given_bounds(cuw_rewrite *rewrite, unsigned root, int place, unsigned label) {
    EMIT(rewrite,
         "ld.param.u64 %%cuw_base%u, [cuw_given_base%d];\n"
         "ld.param.u64 %%cuw_size%u, [cuw_given_size%d];\n"
         "ld.param.u32 %%cuw_variable%u, [cuw_given_variable%d];\n",
         root, place, root, place, root, place);
    EMIT(rewrite,
         "setp.ne.u64 %%cuw_in, %%cuw_size%u, 0;\n"
         "setp.ne.or.u32 %%cuw_in, %%cuw_variable%u, 0, %%cuw_in;\n"
         "@%%cuw_in mov.b64 %%cuw_pointer%u, %%cuw_base%u;\n@%%cuw_in bra $cuw_given%u;\n",
         root, root, root, root, label);
}

void cuw_write_with_item(cuw_rewrite *rewrite, cuw_span text, cuw_span name, const char *comma,
                         const char *item) {
    const char *end = text.at + text.length, *after = name.at + name.length;
    const char *open = after + strspn(after, ", \t\r\n");
    const char *close = open < end && *open == '(' ? memchr(open, ')', (size_t)(end - open)) : NULL;
    const char *cut = close ? close : after;
    EMIT(rewrite, "%.*s", (int)(cut - text.at), text.at);
    if (!close)
        EMIT(rewrite, "%s(%s)", comma, item);
    else
        EMIT(rewrite, "%s%s", open + 1 + strspn(open + 1, " \t\r\n") < close ? ", " : "", item);
    EMIT(rewrite, "%.*s\n", (int)(end - cut), cut);
}
