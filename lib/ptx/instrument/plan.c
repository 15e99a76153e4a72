/* Decides which bounds each access of a function is checked against. */
#include "base/assert.h"
#include "ptx/instrument/checks.h"
#include "ptx/instrument/rewrite.h"

/* Sets the check's kind. Returns false if the access cannot be checked. */
static bool classify(const cuw_rewrite *rewrite, cuw_check *check) {
    const cuw_provenance *from = &check->from;
    const cuw_ptx_symbol *variable = NULL;
    bool in_cluster = check->access.space == CUW_PTX_CLUSTER, all_bounded = from->count;
    cuw_ptx_space space = check->access.space = in_cluster ? CUW_PTX_SHARED : check->access.space;
    for (int i = 0; i < from->count; i++) {
        const cuw_root *root = &rewrite->origins.roots[from->roots[i]];
        if (root->kind == CUW_ROOT_VARIABLE) {
            variable = from->count == 1 ? root->symbol : NULL;
            all_bounded &= cuw_variable_has_bounds(root->symbol, space);
        }
    }
    check->kind = variable && all_bounded   ? CUW_CHECK_VARIABLE
                  : space == CUW_PTX_SHARED ? CUW_CHECK_SHARED
                  : all_bounded             ? CUW_CHECK_ROOTS
                                            : CUW_CHECK_ADDRESS;
    return check->kind == CUW_CHECK_VARIABLE || !(in_cluster || space > CUW_PTX_SHARED ||
                                                  (variable && variable->space == CUW_PTX_PARAM));
}

static void need_root(cuw_rewrite *rewrite, unsigned index, unsigned bytes, int most) {
    const cuw_root *root = &rewrite->origins.roots[index];
    cuw_root_use *use = &rewrite->uses[index];
    cuw_checked_kernel *kernel = rewrite->kernel;
    if (!use->is_needed) {
        bool is_given = root->kind == CUW_ROOT_ARGUMENT && kernel->pointer_count < most;
        *use = (cuw_root_use){true, is_given ? kernel->pointer_count++ : -1};
        if (is_given)
            kernel->pointers[use->pointer] = (cuw_argument_word){
                (uint16_t)(root->symbol->parameter - 1), (uint16_t)root->offset, UINT16_MAX};
    }
    if (use->pointer >= 0 && bytes < kernel->pointers[use->pointer].narrowest)
        kernel->pointers[use->pointer].narrowest = (uint16_t)cuw_max(bytes, 1);
}

uint64_t cuw_plan_site(cuw_rewrite *rewrite, const cuw_ptx_statement *statement,
                       const cuw_check *check) {
    CUW_ASSERT(check->access.alignment > 0);
    cuw_instrumented *result = rewrite->result;
    cuw_check_site site = {rewrite->function, statement->location, check->access.effect,
                           .pointer = -1};
    uint64_t word = rewrite->hash << 32 | result->site_count << CUW_SITE_NUMBER_SHIFT |
                    ((unsigned)__builtin_ctz(check->access.alignment) & CUW_SITE_ALIGNMENT);
    if (check->kind == CUW_CHECK_VARIABLE)
        site.variable = rewrite->origins.roots[*check->from.roots].symbol;
    if (check->kind == CUW_CHECK_ROOTS && check->from.count == 1)
        site.pointer = rewrite->uses[*check->from.roots].pointer;
    if (site.pointer >= 0)
        site.argument = rewrite->kernel->pointers[site.pointer];
    if (result->site_count == CUW_MOST_SITES)
        cuw_arena_fail(rewrite->arena, "the PTX has more than %d accesses", CUW_MOST_SITES);
    *CUW_APPEND(rewrite->arena, result->sites, result->site_count) = site;
    return word | (site.variable ? CUW_SITE_VARIABLE : 0) |
           (site.pointer >= 0 ? CUW_SITE_ARGUMENT : 0) |
           (check->access.space ? 0 : CUW_SITE_GENERIC) |
           (check->kind == CUW_CHECK_SHARED ? CUW_SITE_SHARED : 0);
}

/* Tells whether the statement uses memory in a way that has no check. */
static bool has_other_access(const cuw_ptx_statement *statement) {
    bool has_address = false;
    for (int i = 0; i < statement->operand_count; i++)
        has_address |= statement->operands[i].in_address;
    return has_address && (cuw_ptx_is(statement, " wmma ldmatrix stmatrix tex tld4 suld sust sured "
                                                 "mbarrier multimem ") ||
                           cuw_ptx_has(statement, " tensor async "));
}

static void plan_statement(cuw_rewrite *rewrite, size_t index, int most) {
    const cuw_ptx_statement *statement = &rewrite->function->statements[index];
    cuw_statement_checks *planned = &rewrite->statements[index];
    cuw_ptx_access accesses[2];
    int count = cuw_ptx_accesses(statement, accesses);
    rewrite->result->unchecked_count += !count && has_other_access(statement);
    planned->checks = cuw_arena_alloc(rewrite->arena, (size_t)count, sizeof(cuw_check));
    for (const cuw_ptx_access *access = accesses; access < accesses + count; access++) {
        cuw_check check = {*access, .from = cuw_origins_of(&rewrite->origins, rewrite->function,
                                                           index, access->address)};
        if (!access->alignment || cuw_origins_is_statically_safe(&rewrite->origins, access))
            continue;
        check.is_widened = cuw_origins_widens(&rewrite->origins, rewrite->function, access);
        check.access.bytes = check.is_widened ? 1 : access->bytes;
        if (rewrite->recurs || access->address->kind == CUW_PTX_NAME ||
            !classify(rewrite, &check) || (check.is_widened && check.kind == CUW_CHECK_VARIABLE)) {
            rewrite->result->unchecked_count++;
            continue;
        }
        for (int i = 0; check.kind == CUW_CHECK_ROOTS && i < check.from.count; i++)
            need_root(rewrite, check.from.roots[i], check.access.bytes, most);
        check.site = cuw_plan_site(rewrite, statement, &check);
        planned->checks[planned->count++] = check;
    }
}

/* Assigns a site to a call of free, and requests the bounds of each pointer that a call passes on.
 * If the function never accesses memory through that pointer itself, the bounds are for 1-byte
 * accesses. */
static void plan_call(cuw_rewrite *rewrite, size_t index, int most) {
    const cuw_ptx_operand *called = cuw_ptx_callee(&rewrite->function->statements[index]);
    if (!called || called->kind != CUW_PTX_FUNCTION)
        return;
    const cuw_callee *callee = cuw_callee_of(rewrite, called->symbol);
    if (callee->may_free && called->symbol->is_extern && rewrite->heap_use == CUW_HEAP_RECORDED)
        rewrite->statements[index].free_site =
            CUW_SITE_VARIABLE |
            cuw_plan_site(rewrite, &rewrite->function->statements[index],
                          &(cuw_check){.access.alignment = 1, .kind = CUW_CHECK_ADDRESS});
    for (int i = 0; i < callee->word_count; i++) {
        unsigned root = cuw_passed_root(rewrite, index, callee->words[i]);
        if (root && !rewrite->uses[root - 1].is_needed)
            need_root(rewrite, root - 1, 1, most);
    }
}

void cuw_plan_checks(cuw_rewrite *rewrite, int most) {
    CUW_ASSERT(rewrite->own->is_analysed && rewrite->own->body == rewrite->function);
    size_t count = rewrite->function->statement_count;
    rewrite->origins = rewrite->own->origins;
    rewrite->statements = cuw_arena_alloc(rewrite->arena, count, sizeof *rewrite->statements);
    rewrite->uses =
        cuw_arena_alloc(rewrite->arena, rewrite->origins.root_count, sizeof *rewrite->uses);
    for (size_t i = 0; rewrite->is_checked && i < count; i++)
        plan_statement(rewrite, i, most);
    for (size_t i = 0; i < count; i++)
        plan_call(rewrite, i, most);
}
