/* Describes a kernel together with its callees: where its parameters and shared variables lie, and
 * which atomic operations it makes. */
#include "base/threads/inner_locks.h"
#include "ptx/execute/execute.h"
#include "ptx/execute/routines.h"
#include "ptx/instructions.h"

enum { MOST_PARAMETER_BYTES = 32764, MOST_SHARED_BYTES = CUW_SHARED_STRIDE / 2 };

typedef struct {
    cuw_program *program;
    bool *is_reached, *is_used; /* A flag for each routine, and one for each shared variable. */
    size_t count, *reached;
    bool *uses_variable;
    /* The kernel makes an indirect call, which may reach any function whose address is taken. */
    bool calls_any;
    bool has_fence, has_async_copies;
} reachable_code;

static void reach(reachable_code *all, size_t routine) {
    if (!all->is_reached[routine])
        all->reached[all->count++] = routine;
    all->is_reached[routine] = true;
}

static void visit(reachable_code *all, const cuw_unit *unit, const cuw_ptx_statement *statement) {
    const cuw_ptx_operand *callee = cuw_ptx_callee(statement);
    if (callee && callee->kind == CUW_PTX_FUNCTION &&
        cuw_definition_of(unit, callee->symbol).symbol)
        reach(all, cuw_definition_of(unit, callee->symbol).place);
    if (callee && callee->kind == CUW_PTX_REGISTER && !all->calls_any) {
        all->calls_any = true;
        for (size_t i = 0; i < all->program->routine_count; i++)
            if (all->program->routines[i].is_taken &&
                !all->program->routines[i].function->is_kernel)
                reach(all, i);
    }
    all->has_async_copies |= cuw_ptx_is(statement, " cp ");
    all->has_fence |= (cuw_ptx_is(statement, " membar fence ") ||
                       cuw_ptx_has(statement, " acquire release acq_rel ")) &&
                      !cuw_ptx_has(statement, " cta proxy ") &&
                      !cuw_ptx_is(statement, " mbarrier ");
    for (int i = 0; i < statement->operand_count; i++) {
        const cuw_ptx_operand *operand = &statement->operands[i];
        if (operand->kind != CUW_PTX_VARIABLE || !cuw_definition_of(unit, operand->symbol).symbol)
            continue;
        uint32_t place = cuw_definition_of(unit, operand->symbol).place;
        if (operand->symbol->space == CUW_PTX_SHARED)
            all->is_used[place] = true;
        if (operand->symbol->space == CUW_PTX_GLOBAL || operand->symbol->space == CUW_PTX_CONST)
            all->uses_variable[place] = true;
    }
}

static reachable_code search_from(cuw_program *program, const cuw_routine *kernel) {
    cuw_arena *arena = &program->arena;
    reachable_code all = {program, cuw_arena_alloc(arena, program->routine_count, sizeof(bool)),
                          cuw_arena_alloc(arena, program->shared_count, sizeof(bool)),
                          .reached = cuw_arena_alloc(arena, program->routine_count, sizeof(size_t)),
                          cuw_arena_alloc(arena, program->variable_count, sizeof(bool))};
    reach(&all, (size_t)(kernel - program->routines));
    for (size_t i = 0; i < all.count; i++) {
        const cuw_routine *routine = &program->routines[all.reached[i]];
        for (size_t k = 0; k < routine->function->statement_count; k++)
            visit(&all, routine->unit, &routine->function->statements[k]);
    }
    return all;
}

/* Arrays start at whole words, because an atomic operation on a byte uses the word around it. The
 * size that is reported to the program does not include this padding. */
static void lay_out_shared(cuw_program *program, cuw_program_kernel *kernel, const bool *is_used) {
    enum { STRIDES = CUW_PARAMETERS_OFFSET / CUW_SHARED_STRIDE, DYNAMIC = 1, FIRST_STATIC = 2 };
    size_t end = CUW_RESERVED_SHARED_BYTES, alignment = 16;
    kernel->shared_addresses =
        cuw_arena_alloc(&program->arena, program->shared_count, sizeof(uint32_t));
    for (size_t i = 0; i < program->shared_count; i++) {
        const cuw_ptx_symbol *variable = program->shared[i];
        if (!is_used[i])
            continue;
        size_t stride = FIRST_STATIC + kernel->array_count % (STRIDES - FIRST_STATIC);
        *CUW_APPEND(&program->arena, kernel->arrays, kernel->array_count) = (uint32_t)i;
        if (!variable->bytes) {
            alignment = cuw_max(alignment, variable->alignment);
            continue;
        }
        end = cuw_round_up(end, cuw_max(variable->alignment, sizeof(uint32_t)));
        kernel->shared_addresses[i] = (uint32_t)(stride * CUW_SHARED_STRIDE + end);
        end = cuw_add(end, variable->bytes);
        kernel->shared_bytes =
            cuw_add(cuw_round_up(kernel->shared_bytes, variable->alignment), variable->bytes);
    }
    kernel->dynamic_offset = cuw_round_up(end, alignment);
    if (kernel->dynamic_offset > MOST_SHARED_BYTES)
        cuw_arena_fail(&program->arena, "a kernel has too much shared memory");
    for (size_t i = 0; i < program->shared_count; i++)
        if (!program->shared[i]->bytes)
            kernel->shared_addresses[i] =
                (uint32_t)((size_t)DYNAMIC * CUW_SHARED_STRIDE + kernel->dynamic_offset);
}

/* Returns a number that identifies the operation and type of a commutative integer atomic, or 0 for
 * any other instruction. Atomics with the same number commute with each other. */
static int commuting_kind(const cuw_ptx_statement *statement) {
    int operation = 0, type = 0;
    for (cuw_span modifier = {statement->modifiers.at, 0};
         cuw_ptx_next_modifier(statement, &modifier);) {
        operation += cuw_span_index_in(modifier, " add and or xor min max ");
        type += cuw_span_index_in(modifier, " b32 u32 s32 b64 u64 s64 ");
    }
    return operation && type ? 8 * operation + type : 0;
}

static void describe_atomics(const reachable_code *all, cuw_program_kernel *kernel) {
    bool commute = true, only_adds = true;
    int common = 0;
    for (size_t i = 0; i < all->count; i++) {
        const cuw_ptx_function *function = all->program->routines[all->reached[i]].function;
        for (const cuw_ptx_statement *at = function->statements;
             at < function->statements + function->statement_count; at++) {
            if (!cuw_ptx_strength_of(at) || cuw_ptx_is(at, " mbarrier ") ||
                !cuw_ptx_may_be_global(cuw_ptx_space_of(at)))
                continue;
            if (!cuw_ptx_is(at, " atom red ") || cuw_ptx_has(at, " cas ") ||
                cuw_ptx_is_result_read(function, at))
                return;
            commute &= commuting_kind(at) && (!common || commuting_kind(at) == common);
            common = commuting_kind(at);
            only_adds &= cuw_ptx_has(at, " add ");
        }
    }
    kernel->has_commuting_atomics = commute;
    kernel->only_reduces = !commute && only_adds && !all->has_fence;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is limited */

static unsigned effects_of(const cuw_routine *caller, const cuw_ptx_operand *callee, int depth) {
    enum { DEEPEST = 32, ALL = CUW_MAY_SWAP | CUW_MAY_STORE | CUW_EFFECTS_ARE_KNOWN };
    if (callee->kind != CUW_PTX_FUNCTION || depth == DEEPEST)
        return ALL;
    cuw_definition called = cuw_definition_of(caller->unit, callee->symbol);
    if (!called.symbol)
        return CUW_EFFECTS_ARE_KNOWN;
    cuw_routine *routine = &caller->program->routines[called.place];
    const cuw_ptx_function *function = routine->function;
    if (routine->effects)
        return routine->effects;
    routine->effects = ALL; /* This is the answer for a recursive call. */
    unsigned found = CUW_EFFECTS_ARE_KNOWN;
    for (const cuw_ptx_statement *at = function->statements;
         at < function->statements + function->statement_count; at++) {
        found |= cuw_ptx_strength_of(at) == CUW_PTX_SWAPS ? CUW_MAY_SWAP : 0;
        if (cuw_ptx_is(at, " st atom red sust cp mbarrier ") &&
            cuw_ptx_space_of(at) != CUW_PTX_LOCAL && cuw_ptx_space_of(at) != CUW_PTX_PARAM)
            found |= CUW_MAY_STORE;
        if (cuw_ptx_callee(at))
            found |= effects_of(routine, cuw_ptx_callee(at), depth + 1);
    }
    return routine->effects = found;
}

/* NOLINTEND(misc-no-recursion) */

unsigned cuw_effects_of_call(const cuw_routine *caller, const cuw_ptx_operand *callee) {
    return effects_of(caller, callee, 0);
}

static void describe(cuw_program *program, cuw_routine *routine) {
    const cuw_ptx_function *function = routine->function;
    if (setjmp(program->arena.failure))
        return;
    cuw_program_kernel *kernel = cuw_arena_alloc(&program->arena, 1, sizeof *kernel);
    *kernel = (cuw_program_kernel){routine, .most_threads = function->most_threads,
                                   .blocks_are_clusters = function->blocks_are_clusters,
                                   .most_registers = function->most_registers,
                                   .local_bytes = routine->variable_bytes};
    memcpy(kernel->required_block, function->required_block, sizeof kernel->required_block);
    memcpy(kernel->required_cluster, function->required_cluster, sizeof kernel->required_cluster);
    for (size_t i = function->first_symbol; i < function->end_symbol; i++) {
        cuw_definition parameter = routine->unit->definitions[i];
        if (!parameter.symbol || !parameter.symbol->parameter ||
            parameter.symbol->space != CUW_PTX_PARAM)
            continue;
        *CUW_APPEND(&program->arena, kernel->parameters, kernel->parameter_count) =
            (struct cuw_parameter_place){parameter.place, parameter.symbol->bytes};
        kernel->parameter_bytes = cuw_add(parameter.place, parameter.symbol->bytes);
        if (kernel->parameter_bytes > MOST_PARAMETER_BYTES)
            return;
    }
    reachable_code all = search_from(program, routine);
    lay_out_shared(program, kernel, all.is_used);
    describe_atomics(&all, kernel);
    kernel->has_async_copies = all.has_async_copies;
    kernel->has_fence = all.has_fence;
    kernel->uses_variable = all.uses_variable;
    routine->kernel = kernel;
}

const cuw_program_kernel *cuw_program_find_kernel(cuw_program *program, const char *name) {
    for (size_t i = 0; i < program->unit_count; i++) {
        cuw_definition found =
            cuw_definition_named(&program->units[i], (cuw_span){name, (int)strlen(name)});
        if (!found.symbol || found.symbol->kind != CUW_PTX_FUNCTION)
            continue;
        cuw_routine *routine = &program->routines[found.place];
        cuw_inner_lock(&program->lock, CUW_INNER_PROGRAM);
        if (!routine->kernel && routine->function->is_kernel)
            describe(program, routine);
        const cuw_program_kernel *kernel = routine->kernel;
        cuw_inner_unlock(&program->lock, CUW_INNER_PROGRAM);
        return kernel;
    }
    return NULL;
}
