/* Where a kernel's parameters lie, and the shared variables that it and its callees use. */
#include "ptx/execute/execute.h"
#include "ptx/execute/routines.h"

enum { MOST_PARAMETER_BYTES = 32764, MOST_SHARED_BYTES = 1 << 20 };

typedef struct {
    cuw_program *program;
    bool *is_reached, *is_used; /* each routine; each shared variable */
    size_t count, *reached;
    bool calls_any; /* function whose address is taken */
} search;

static void reach(search *all, size_t routine) {
    if (!all->is_reached[routine])
        all->reached[all->count++] = routine;
    all->is_reached[routine] = true;
}

static void visit(search *all, const cuw_unit *unit, const cuw_ptx_statement *statement) {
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
    for (int i = 0; i < statement->operand_count; i++) {
        const cuw_ptx_operand *operand = &statement->operands[i];
        if (operand->kind == CUW_PTX_VARIABLE && operand->symbol->space == CUW_PTX_SHARED &&
            cuw_definition_of(unit, operand->symbol).symbol)
            all->is_used[cuw_definition_of(unit, operand->symbol).place] = true;
    }
}

static const bool *find_used(cuw_program *program, const cuw_routine *kernel) {
    cuw_arena *arena = &program->arena;
    search all = {program, cuw_arena_alloc(arena, program->routine_count, sizeof(bool)),
                  cuw_arena_alloc(arena, program->shared_count, sizeof(bool)),
                  .reached = cuw_arena_alloc(arena, program->routine_count, sizeof(size_t))};
    reach(&all, (size_t)(kernel - program->routines));
    for (size_t i = 0; i < all.count; i++) {
        const cuw_routine *routine = &program->routines[all.reached[i]];
        for (size_t k = 0; k < routine->function->statement_count; k++)
            visit(&all, routine->unit, &routine->function->statements[k]);
    }
    return all.is_used;
}

static void lay_out_shared(cuw_program *program, cuw_program_kernel *kernel) {
    const bool *is_used = find_used(program, kernel->routine);
    size_t end = CUW_RESERVED_SHARED_BYTES, alignment = 16;
    kernel->shared_offsets =
        cuw_arena_alloc(&program->arena, program->shared_count, sizeof(uint32_t));
    for (size_t i = 0; i < program->shared_count; i++) {
        const cuw_ptx_symbol *variable = program->shared[i];
        if (is_used[i] && variable->bytes) {
            end = cuw_round_up(end, variable->alignment);
            kernel->shared_offsets[i] = (uint32_t)end;
            end = cuw_add(end, variable->bytes);
        } else if (is_used[i]) {
            alignment = cuw_max(alignment, variable->alignment);
        }
    }
    kernel->shared_bytes = end - CUW_RESERVED_SHARED_BYTES;
    kernel->dynamic_offset = cuw_round_up(end, alignment);
    if (kernel->dynamic_offset > MOST_SHARED_BYTES)
        cuw_arena_fail(&program->arena, "a kernel has too much shared memory");
    for (size_t i = 0; i < program->shared_count; i++)
        if (!program->shared[i]->bytes)
            kernel->shared_offsets[i] = (uint32_t)kernel->dynamic_offset;
}

static void describe(cuw_program *program, cuw_routine *routine) {
    const cuw_ptx_function *function = routine->function;
    if (setjmp(program->arena.failure))
        return;
    cuw_program_kernel *kernel = cuw_arena_alloc(&program->arena, 1, sizeof *kernel);
    *kernel = (cuw_program_kernel){routine, .most_threads = function->most_threads,
                                   .local_bytes = routine->variable_bytes};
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
    lay_out_shared(program, kernel);
    routine->kernel = kernel;
}

const cuw_program_kernel *cuw_program_find_kernel(cuw_program *program, const char *name) {
    for (size_t i = 0; i < program->unit_count; i++) {
        cuw_definition found =
            cuw_definition_named(&program->units[i], (cuw_span){name, (int)strlen(name)});
        if (!found.symbol || found.symbol->kind != CUW_PTX_FUNCTION)
            continue;
        cuw_routine *routine = &program->routines[found.place];
        pthread_mutex_lock(&program->lock);
        if (!routine->kernel && routine->function->is_kernel)
            describe(program, routine);
        const cuw_program_kernel *kernel = routine->kernel;
        pthread_mutex_unlock(&program->lock);
        return kernel;
    }
    return NULL;
}
