/* Writes a function's statements with their checks.
 *
 * The statements are grouped into regions. A region is straight-line code whose addresses can all
 * be computed at its start. A single branch at that point chooses between the original code, which
 * the compiler can still reorder and vectorise, and a slow copy that checks each access separately:
 *
 *       compute the addresses, and compare them with their bounds
 *       @!ok bra slow           slow:  for each access, call __cuw_judge
 *       the original code              and skip the access if told to
 *   end:                               bra end
 */
#include "base/assert.h"
#include "ptx/instrument/rewrite.h"

enum { MOST_GROUPS = 24, MOST_STATEMENTS = 400, MOST_LOOK_UPS = 16, WIDEST_GROUP = 1 << 30 };

/* Accesses at constant offsets from one base value, which are checked as a single range. */
typedef struct {
    const cuw_check *check;
    const cuw_ptx_operand *guard; /* Null if the accesses are unconditional. */
    int64_t from, to;
} group;

typedef struct {
    cuw_rewrite *rewrite;
    const cuw_ptx_statement *all;
    size_t first, end; /* The range of statements in the current region. */
    int group_count, look_up_count;
    group groups[MOST_GROUPS];
    unsigned look_ups[MOST_LOOK_UPS]; /* The loaded roots whose bounds are yet to be looked up. */
    unsigned part;
    size_t block_start;
    /* Threads that branch to our epilogue reconverge there, and so wait for each other. If the
     * function has barriers or calls, other threads may be waiting for a thread to exit. In that
     * case only the last exit branches to the epilogue. */
    bool has_waits;
    size_t last_exit;
    /* For each register, 1 plus the region's latest statement that defines it. */
    size_t *defined_at;
    struct {
        /* `is_late`: the statement cannot be hoisted to the region's start. `is_needed`: an address
         * or a guard depends on the statement. */
        bool is_late, is_needed;
        size_t inputs_at[6]; /* The value of `defined_at` for each operand, at this statement. */
    } * facts;
} body;

static const cuw_ptx_operand *guard_of(const cuw_ptx_statement *statement) {
    return statement->guarded ? &statement->operands[statement->operand_count] : NULL;
}

/* Returns 1 plus the root that the operand defines, if that root's bounds must be looked up at run
 * time. Otherwise returns 0. */
static unsigned loaded_root(const body *in, size_t index, int operand) {
    const cuw_rewrite *rewrite = in->rewrite;
    unsigned made = rewrite->origins.made[index][operand];
    return made && rewrite->uses[made - 1].is_needed && rewrite->uses[made - 1].pointer < 0 &&
                   rewrite->origins.roots[made - 1].kind != CUW_ROOT_VARIABLE
               ? made
               : 0;
}

static bool loads_root(const body *in, size_t index) {
    for (int k = 0; k < in->all[index].operand_count; k++)
        if (loaded_root(in, index, k))
            return true;
    return false;
}

/* Writes the pending bounds look-ups. They are delayed until the straight-line code ends, so that
 * the loads of several pointers can overlap. */
static void write_look_ups(body *in) {
    in->part += in->look_up_count > 0;
    for (int i = 0; i < in->look_up_count; i++) {
        cuw_write_look_up(in->rewrite, in->look_ups[i]);
        in->rewrite->uses[in->look_ups[i]].awaits_look_up = false;
    }
    in->look_up_count = 0;
}

static void save_loaded_pointers(body *in, size_t index) {
    for (int k = 0; k < in->all[index].operand_count; k++)
        if (loaded_root(in, index, k))
            EMIT(in->rewrite, "mov.b64 %%cuw_pointer%u, %.*s;\n", loaded_root(in, index, k) - 1,
                 CUW_SPAN(in->all[index].operands[k].text));
}

static void queue_look_ups(body *in, size_t index) {
    for (int k = 0; k < in->all[index].operand_count; k++) {
        if (in->look_up_count == MOST_LOOK_UPS)
            write_look_ups(in);
        unsigned root = loaded_root(in, index, k);
        if (root) {
            in->look_ups[in->look_up_count++] = root - 1;
            in->rewrite->uses[root - 1].awaits_look_up = true;
        }
    }
}

/* The compiler may fuse a multiplication and an addition that name no rounding mode. */
static bool may_fuse(const cuw_ptx_statement *statement, const char *opcodes) {
    return cuw_ptx_is(statement, opcodes) &&
           cuw_ptx_has(statement, " f32 f64 f16 f16x2 bf16 bf16x2 ") &&
           !cuw_ptx_has(statement, " rn rz rm rp ");
}

static bool keeps_its_inputs(const body *in, const cuw_ptx_statement *product, size_t until) {
    for (const cuw_ptx_statement *at = product; at < in->all + until; at++)
        for (int k = cuw_ptx_results(at); k--;)
            for (int i = 1; i < product->operand_count; i++)
                if (product->operands[i].kind == CUW_PTX_REGISTER &&
                    product->operands[i].reg == at->operands[k].reg)
                    return false;
    return true;
}

/* Floating-point results stay the same only if the compiler fuses the same pairs as before. So if a
 * check has separated a multiplication from its addition, the multiplication is repeated next to
 * the addition. */
static void repeat_products(body *in, size_t index) {
    const cuw_ptx_statement *sum = &in->all[index];
    for (int k = 1; k < sum->operand_count; k++) {
        const cuw_register_facts *facts =
            sum->operands[k].kind == CUW_PTX_REGISTER
                ? &in->rewrite->origins.registers[sum->operands[k].reg]
                : NULL;
        if (!facts || facts->definitions != 1)
            continue;
        const cuw_ptx_statement *product = facts->defined_by;
        size_t at = (size_t)(product - in->all);
        if (at >= in->block_start && at < index && in->rewrite->statements[at].part != in->part &&
            !product->depth && !product->guarded && may_fuse(product, " mul ") &&
            keeps_its_inputs(in, product, index))
            EMIT(in->rewrite, "%.*s\n", CUW_SPAN(product->text));
    }
}

static cuw_span without_guard(const cuw_ptx_statement *statement) {
    return (cuw_span){statement->opcode.at,
                      (int)(statement->text.at + statement->text.length - statement->opcode.at)};
}

static cuw_span name_in_prototype(cuw_span text) {
    const char *at = text.at + strlen(".callprototype"), *end = text.at + text.length - 1;
    for (int depth = 0; at < end && (depth || *at != '_'); at++)
        depth += (*at == '(') - (*at == ')');
    return (cuw_span){at, 1};
}

/* Tells whether the statement ends the thread, directly or through a chain of branches. */
static bool ends_thread(const body *in, size_t index) {
    enum { MOST_STEPS = 32 };
    const cuw_ptx_statement *at = &in->all[index],
                            *end = in->all + in->rewrite->function->statement_count;
    for (int step = 0; step < MOST_STEPS && at < end && !(step && at->guarded); step++)
        if (cuw_ptx_is(at, " bra ") && at->operand_count == 1 &&
            at->operands->kind == CUW_PTX_LABEL)
            at = &in->all[at->operands->symbol->index];
        else if (step && at->kind != CUW_PTX_INSTRUCTION)
            at++;
        else
            return cuw_ptx_is(at, " ret exit ");
    return false;
}

static void write_statement(body *in, size_t index) {
    cuw_rewrite *rewrite = in->rewrite;
    const cuw_ptx_statement *statement = &in->all[index];
    const cuw_ptx_operand *called = cuw_ptx_callee(statement);
    int before = (int)(statement->modifiers.at - statement->text.at);
    bool fuses = may_fuse(statement, " add sub mul ");
    rewrite->statements[index].part = in->part;
    if (fuses && !rewrite->function->is_debug && !cuw_ptx_is(statement, " mul "))
        repeat_products(in, index);
    if (called && cuw_call_is_rewritten(rewrite, called))
        cuw_write_call(rewrite, index);
    else if (cuw_span_is(statement->opcode, ".callprototype"))
        cuw_write_with_item(rewrite, statement->text, name_in_prototype(statement->text), " ",
                            ".param .b64 _");
    else if (rewrite->kernel && ends_thread(in, index))
        EMIT(rewrite, "%.*s%s;\n", (int)(statement->opcode.at - statement->text.at),
             statement->text.at, in->has_waits && index != in->last_exit ? "ret" : "bra $cuw_exit");
    /* Code built with -G fused nothing. Our copy is optimised, so .rn must prevent fusion. */
    else if (fuses && rewrite->function->is_debug)
        EMIT(rewrite, "%.*s.rn%.*s\n", before, statement->text.at, statement->text.length - before,
             statement->modifiers.at);
    else
        EMIT(rewrite, "%.*s\n", CUW_SPAN(statement->text));
    save_loaded_pointers(in, index);
}

/* Writes a statement with a full check of each of its accesses. A skipped load yields zero. */
static void write_judged(body *in, size_t index) {
    cuw_rewrite *rewrite = in->rewrite;
    const cuw_ptx_statement *statement = &in->all[index];
    const cuw_ptx_operand *guard = &statement->operands[statement->operand_count];
    unsigned label = rewrite->labels++;
    if (statement->guarded)
        EMIT(rewrite, "@%s%.*s bra $cuw_skip%u;\n", guard->negated ? "" : "!",
             CUW_SPAN(guard->text), label);
    EMIT(rewrite, "mov.pred %%cuw_go, 1;\n");
    for (int i = 0; i < rewrite->statements[index].count; i++)
        cuw_write_full_check(rewrite, &rewrite->statements[index].checks[i]);
    EMIT(rewrite, "@%%cuw_go bra $cuw_go%u;\n", label);
    for (int k = cuw_ptx_results(statement); k--;) {
        const cuw_ptx_operand *result = &statement->operands[k];
        size_t bytes = result->kind == CUW_PTX_REGISTER &&
                               !memchr(result->text.at, '.', (size_t)result->text.length)
                           ? result->symbol->bytes
                           : 0;
        if (bytes >= 2 && bytes <= 8)
            EMIT(rewrite, "mov.b%zu %.*s, 0;\n", bytes * 8, CUW_SPAN(result->text));
    }
    EMIT(rewrite, "bra $cuw_skip%u;\n$cuw_go%u:\n%.*s\n$cuw_skip%u:\n", label, label,
         CUW_SPAN(without_guard(statement)), label);
    save_loaded_pointers(in, index);
}

static size_t defined_at(const body *in, const cuw_ptx_operand *operand) {
    size_t at = operand && operand->kind == CUW_PTX_REGISTER ? in->defined_at[operand->reg] : 0;
    return at > in->first ? at : 0;
}

static bool is_late(const body *in, const cuw_ptx_operand *operand) {
    return defined_at(in, operand) && in->facts[defined_at(in, operand) - 1].is_late;
}

static bool same_operand(const cuw_ptx_operand *a, const cuw_ptx_operand *b) {
    return !a || !b ? a == b
                    : a->symbol == b->symbol && a->reg == b->reg && a->negated == b->negated;
}

static bool can_join(const group *old, const group *added) {
    const cuw_ptx_access *a = &old->check->access, *b = &added->check->access;
    return same_operand(a->address, b->address) && old->check->base_at == added->check->base_at &&
           same_operand(old->guard, added->guard) &&
           old->check->guard_at == added->check->guard_at && a->space == b->space &&
           a->alignment == b->alignment && (old->from - added->from) % a->alignment == 0 &&
           added->to - old->from < WIDEST_GROUP && old->to - added->from < WIDEST_GROUP;
}

static void add_to_group(body *in, cuw_check *check, const cuw_ptx_operand *guard) {
    CUW_ASSERT(in->group_count < MOST_GROUPS);
    int64_t offset = (int32_t)check->access.address->value;
    check->base_at = defined_at(in, check->access.address);
    check->guard_at = defined_at(in, guard);
    group added = {check, guard, offset, offset + check->access.bytes};
    group *at = in->groups;
    while (at < in->groups + in->group_count && !can_join(at, &added))
        at++;
    if (at == in->groups + in->group_count)
        in->groups[in->group_count++] = added;
    at->from = added.from < at->from ? added.from : at->from;
    at->to = added.to > at->to ? added.to : at->to;
}

static bool reads_parameter(const cuw_ptx_statement *statement) {
    return cuw_ptx_is(statement, " ld ") && statement->operand_count == 2 &&
           statement->operands[1].kind == CUW_PTX_VARIABLE &&
           statement->operands[1].symbol->parameter;
}

static bool is_straight(const cuw_ptx_statement *statement) {
    return statement->kind == CUW_PTX_INSTRUCTION &&
           (cuw_ptx_is_pure(statement) || cuw_ptx_is(statement, " ld st ldu atom red ") ||
            (cuw_ptx_is(statement, " cp ") && !cuw_ptx_has(statement, " bulk mbarrier ") &&
             statement->operand_count > 2));
}

/* Adds a statement to the region. Returns false if the statement cannot join, for example because
 * its address depends on a load within the region. */
static bool admit(body *in, size_t index) {
    const cuw_ptx_statement *statement = &in->all[index];
    const cuw_statement_checks *planned = &in->rewrite->statements[index];
    if (!is_straight(statement) || in->group_count + planned->count > MOST_GROUPS ||
        cuw_spoils_value_test(in->rewrite, in->first, index))
        return false;
    for (int i = 0; i < planned->count; i++)
        if (is_late(in, planned->checks[i].access.address) || is_late(in, guard_of(statement)) ||
            !planned->checks[i].access.bytes)
            return false;
    for (int i = 0; i < planned->count; i++)
        add_to_group(in, &planned->checks[i], guard_of(statement));
    __auto_type facts = &in->facts[index];
    int results = cuw_ptx_results(statement);
    facts->is_needed = false;
    facts->is_late = statement->guarded || results != 1 ||
                     statement->operand_count > CUW_COUNT(facts->inputs_at) ||
                     !(cuw_ptx_is_pure(statement) || reads_parameter(statement)) ||
                     loads_root(in, index);
    for (int k = 1; !facts->is_late && k < statement->operand_count; k++) {
        facts->inputs_at[k] = defined_at(in, &statement->operands[k]);
        facts->is_late = is_late(in, &statement->operands[k]);
    }
    for (int k = 0; k < results; k++)
        if (statement->operands[k].kind == CUW_PTX_REGISTER)
            in->defined_at[statement->operands[k].reg] = index + 1;
    return true;
}

/* Finds the longest region that starts at `first`. A region ends with its last checked access. */
static void find_region(body *in, size_t first) {
    size_t at = in->first = in->end = first;
    in->group_count = 0;
    for (; at < in->rewrite->function->statement_count && at < first + MOST_STATEMENTS &&
           admit(in, at);
         at++)
        in->end = in->rewrite->statements[at].count ? at + 1 : in->end;
    for (; at-- > first;)
        for (int k = cuw_ptx_results(&in->all[at]); k--;)
            if (in->all[at].operands[k].kind == CUW_PTX_REGISTER)
                in->defined_at[in->all[at].operands[k].reg] = 0;
}

static void need(body *in, size_t at) {
    if (at)
        in->facts[at - 1].is_needed = true;
}

/* Writes a hoisted copy of a statement. The copy uses %cuw_early registers in place of those that
 * the region defines, so the program's registers stay unchanged. */
static void write_hoisted_copy(body *in, size_t index) {
    const cuw_ptx_statement *statement = &in->all[index];
    CUW_ASSERT(!in->facts[index].is_late && statement->operands->kind == CUW_PTX_REGISTER);
    const char *from = statement->text.at;
    size_t bits = statement->operands->symbol->bytes * 8;
    if (bits)
        EMIT(in->rewrite, ".reg .b%zu %%cuw_early%zu;\n", bits, index + 1);
    else
        EMIT(in->rewrite, ".reg .pred %%cuw_early%zu;\n", index + 1);
    for (int k = 0; k < statement->operand_count; k++) {
        cuw_span name = statement->operands[k].text;
        size_t at = k ? in->facts[index].inputs_at[k] : index + 1;
        if (at) {
            EMIT(in->rewrite, "%.*s%%cuw_early%zu", (int)(name.at - from), from, at);
            from = name.at + name.length;
        }
    }
    EMIT(in->rewrite, "%.*s\n", (int)(statement->text.at + statement->text.length - from), from);
}

static void write_addresses(body *in) {
    for (const group *at = in->groups; at < in->groups + in->group_count; at++) {
        need(in, at->check->base_at);
        need(in, at->check->guard_at);
    }
    for (size_t i = in->end; i-- > in->first;)
        for (int k = 1; in->facts[i].is_needed && k < in->all[i].operand_count; k++)
            need(in, in->facts[i].inputs_at[k]);
    for (size_t i = in->first; i < in->end; i++)
        if (in->facts[i].is_needed)
            write_hoisted_copy(in, i);
}

static cuw_span early_name(char name[32], const cuw_ptx_operand *operand, size_t at) {
    return at ? (cuw_span){name, snprintf(name, 32, "%%cuw_early%zu", at)} : operand->text;
}

/* Writes code that sets %cuw_ok if all of the region's accesses are valid. Returns a bit for each
 * of the kernel's bounds that the fast path is certain to use. */
static uint32_t write_conditions(body *in) {
    cuw_rewrite *rewrite = in->rewrite;
    uint32_t used = 0;
    char name[32];
    bool has_bounds = false;
    for (const group *at = in->groups; at < in->groups + in->group_count; at++)
        has_bounds |= at->check->kind == CUW_CHECK_ROOTS;
    EMIT(rewrite, "{\nmov.pred %%cuw_ok, %s;\nmov.u32 %%cuw_misaligned, 0;\n",
         has_bounds ? "%cuw_current" : "1");
    write_addresses(in);
    for (const group *at = in->groups; at < in->groups + in->group_count; at++) {
        const cuw_check *check = at->check;
        cuw_write_condition(rewrite, check,
                            early_name(name, check->access.address, at->check->base_at), at->from,
                            at->to);
        if (at->guard) {
            cuw_span guard = early_name(name, at->guard, at->check->guard_at);
            EMIT(rewrite,
                 "setp.eq.and.u32 %%cuw_in, %%cuw_at32, 0, %%cuw_in;\n@%s%.*s mov.pred %%cuw_in, "
                 "1;\n",
                 at->guard->negated ? "" : "!", CUW_SPAN(guard));
        } else {
            EMIT(rewrite, "or.b32 %%cuw_misaligned, %%cuw_misaligned, %%cuw_at32;\n");
        }
        EMIT(rewrite, "and.pred %%cuw_ok, %%cuw_ok, %%cuw_in;\n");
        int pointer =
            check->kind == CUW_CHECK_ROOTS ? rewrite->uses[*check->from.roots].pointer : -1;

        used |= pointer >= 0 && pointer < 32 && check->from.count == 1 && !at->guard ? 1U << pointer
                                                                                     : 0;
    }
    EMIT(rewrite, "setp.eq.and.u32 %%cuw_ok, %%cuw_misaligned, 0, %%cuw_ok;\n}\n");
    return used;
}

static void write_slow_path(body *in, unsigned label) {
    EMIT(in->rewrite, "$cuw_slow%u:\n", label);
    for (size_t i = in->first; i < in->end; i++) {
        in->part += in->rewrite->statements[i].count > 0;
        (in->rewrite->statements[i].count ? write_judged : write_statement)(in, i);
        in->rewrite->statements[i].part = in->part;
    }
    EMIT(in->rewrite, "bra $cuw_end%u;\n", label);
}

static void write_region(body *in) {
    cuw_rewrite *rewrite = in->rewrite;
    FILE *out = rewrite->out;
    unsigned label = rewrite->labels++;
    uint32_t used = write_conditions(in);
    EMIT(rewrite, "@!%%cuw_ok bra $cuw_slow%u;\n", label);
    if (used)
        EMIT(rewrite, "or.b32 %%cuw_used, %%cuw_used, %u;\n", used);
    in->part++;
    for (size_t i = in->first; i < in->end; i++)
        write_statement(in, i);
    /* Names declared in braces are not visible outside, so the slow path must stay inline. */
    if (in->all[in->first].depth)
        EMIT(rewrite, "bra $cuw_end%u;\n", label);
    else
        rewrite->out = rewrite->rare;
    write_slow_path(in, label);
    rewrite->out = out;
    EMIT(rewrite, "$cuw_end%u:\n", label);
}

/* Writes the checked statement at `index`, with its region if it has one. Returns the index of the
 * next statement to write. */
static size_t write_checked(body *in, size_t index) {
    write_look_ups(in);
    find_region(in, index);
    if (in->end > index)
        write_region(in);
    else
        write_judged(in, in->end++);
    cuw_write_value_tests(in->rewrite, index, in->end);
    in->part++;
    for (size_t i = index; i < in->end; i++)
        queue_look_ups(in, i);
    return in->end;
}

void cuw_write_body(cuw_rewrite *rewrite) {
    const cuw_ptx_function *function = rewrite->function;
    body in = {rewrite, function->statements};
    in.defined_at =
        cuw_arena_alloc(rewrite->arena, function->register_count, sizeof *in.defined_at);
    in.facts = cuw_arena_alloc(rewrite->arena, function->statement_count, sizeof *in.facts);
    for (size_t i = 0; i < function->statement_count; i++) {
        in.has_waits |= cuw_ptx_is(&in.all[i], " bar barrier mbarrier call ") ||
                        cuw_ptx_has(&in.all[i], " sync ");
        in.last_exit = cuw_ptx_is(&in.all[i], " ret exit ") ? i : in.last_exit;
    }
    for (size_t i = 0; i < function->statement_count;) {
        if (rewrite->statements[i].count) {
            i = write_checked(&in, i);
            continue;
        }
        if (cuw_opens_call_with_bounds(rewrite, i))
            write_look_ups(&in);
        if (in.all[i].kind == CUW_PTX_LABELLING || cuw_ptx_is(&in.all[i], " bra brx ")) {
            write_look_ups(&in);
            in.block_start = i;
        }
        write_statement(&in, i);
        in.part += cuw_write_value_tests(rewrite, i, i + 1);
        queue_look_ups(&in, i++);
    }
}
