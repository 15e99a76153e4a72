/* Decodes a function when it is first called. Each instruction is lowered to ops, the invariant ops
 * are hoisted (invariants.c), the control flow graph is built (flow.c), and the values get their
 * slots (slots.c). */
#include "base/threads/inner_locks.h"
#include "ptx/execute/decode/flow.h"
#include <stdio.h>

static cuw_lowering *lowering_of(const cuw_ptx_statement *statement) {
    /* The same opcodes are used for several families of types. */
    const cuw_lowering_row *arithmetic =
        cuw_ptx_has(statement, " f32 f64 f16 f16x2 bf16 bf16x2 ") ? cuw_float_rows
        : cuw_ptx_has(statement, " u16x2 s16x2 ")                 ? cuw_integer_pair_rows
                                                                  : cuw_integer_rows;
    const cuw_lowering_row *const tables[] = {
        cuw_move_rows,       cuw_load_rows,       arithmetic,       cuw_bit_rows,
        cuw_comparison_rows, cuw_conversion_rows, cuw_branch_rows,  cuw_packed_rows,
        cuw_call_rows,       cuw_atomic_rows,     cuw_copy_rows,    cuw_texture_rows,
        cuw_collective_rows, cuw_barrier_rows,    cuw_surface_rows, cuw_object_rows};
    for (size_t i = 0; i < CUW_COUNT(tables); i++)
        for (const cuw_lowering_row *row = tables[i]; row->lower; row++)
            if (cuw_ptx_is(statement, row->opcodes))
                return row->lower;
    return NULL;
}

/* The step for an unsupported instruction, which is an error only if a thread reaches it. */
static const cuw_op *stop_unsupported(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    enum { MOST_CHARACTERS = 160 };
    const cuw_ptx_statement *statement = op->detail;
    const cuw_ptx_operand *callee = cuw_ptx_callee(statement);
    char text[MOST_CHARACTERS + 1] = "", *to = text;
    (void)result;
    if (callee && callee->kind == CUW_PTX_FUNCTION)
        return cuw_stop_kernel(run, op, CUW_STOP_UNSUPPORTED,
                               "calls %.*s, which --cpu does not provide", CUW_SPAN(callee->text));
    for (const char *at = statement->opcode.at; *at != ';' && to < text + MOST_CHARACTERS; at++)
        if (*at > ' ' || to[-1] != ' ')
            *to++ = (char)(*at > ' ' ? *at : ' ');
    return cuw_stop_kernel(run, op, CUW_STOP_UNSUPPORTED,
                           "runs the instruction \"%s\", which --cpu does not provide", text);
}

static void split_modifiers(cuw_decoder *in) {
    in->modifier_count = in->positions_used = 0;
    for (cuw_span modifier = {in->statement->modifiers.at, 0};
         cuw_ptx_next_modifier(in->statement, &modifier);)
        if (cuw_require(in, in->modifier_count < CUW_MOST_MODIFIERS))
            in->modifiers[in->modifier_count++] = modifier;
}

/* A loaded root pointer needs a value of its own if its register is written more than once, because
 * later accesses are checked against the pointer as it was loaded. */
static bool needs_copy(const cuw_decoder *in, const cuw_ptx_operand *operand) {
    return in->origins.registers[operand->reg].definitions > 1;
}

static unsigned loaded_root(const cuw_decoder *in, size_t index, int operand) {
    unsigned made = in->origins.made[index][operand];
    return made && in->origins.roots[made - 1].kind == CUW_ROOT_LOADED ? made : 0;
}

static void note_reads_and_roots(cuw_decoder *in, size_t index) {
    const cuw_ptx_statement *statement = &in->routine->function->statements[index];
    int results = cuw_ptx_results(statement);
    for (int k = 0; k < statement->operand_count; k++) {
        const cuw_ptx_operand *operand = &statement->operands[k];
        unsigned root = loaded_root(in, index, k);
        if (k >= results && operand->kind == CUW_PTX_REGISTER)
            in->is_read[operand->reg] = true;
        if (root)
            in->roots[root - 1] =
                needs_copy(in, operand) ? cuw_new_value(in, true) : cuw_register(in, operand);
    }
}

static void lower_unguarded(cuw_decoder *in, size_t index) {
    const cuw_ptx_statement *statement = in->statement;
    cuw_lowering *lower = lowering_of(statement);
    split_modifiers(in);
    if (cuw_require(in, lower))
        lower(in);
    cuw_require(
        in, !in->modifier_count &&
                (!statement->operand_count ||
                 statement->operands[statement->operand_count - 1].position < in->positions_used));
    if (!in->is_unsupported && cuw_watches(in, CUW_FOLLOWS_NOT_FINITE))
        cuw_add_math_result(in);
    for (int k = 0; k < statement->operand_count; k++)
        if (loaded_root(in, index, k) && needs_copy(in, &statement->operands[k]))
            cuw_assign(in, in->roots[loaded_root(in, index, k) - 1],
                       cuw_register(in, &statement->operands[k]));
}

static void end_basic_block(cuw_decoder *in) {
    if (in->op_count)
        in->ops[in->op_count - 1].ends_basic_block = true;
}

static void lower_instruction(cuw_decoder *in, size_t index) {
    const cuw_ptx_statement *statement = in->statement;
    const cuw_ptx_operand *guard = statement->guarded && !cuw_ptx_is(statement, " bra ")
                                       ? &statement->operands[statement->operand_count]
                                       : NULL;
    in->is_unsupported = false;
    if (cuw_watches(in, CUW_COUNTS_LINES))
        cuw_add_line_count(in);
    if (guard)
        cuw_add_op(in, (cuw_op){.step = guard->negated ? cuw_jump_if : cuw_jump_unless,
                                .inputs = {cuw_register(in, guard)},
                                .ends_basic_block = true,
                                .number = (uint32_t)index + 1});
    size_t first = in->op_count - (guard && in->is_unsupported);
    lower_unguarded(in, index);
    if (in->is_unsupported) {
        in->op_count = first;
        cuw_add_op(in, (cuw_op){.step = stop_unsupported, .detail = statement});
    }
    if (guard)
        end_basic_block(in);
    in->instructions++;
}

static void lower_all(cuw_decoder *in) {
    const cuw_ptx_function *function = in->routine->function;
    uint32_t *first_ops =
        cuw_arena_alloc(in->arena, function->statement_count + 1, sizeof *first_ops);
    for (size_t i = 0; i < function->statement_count; i++) {
        in->statement = &function->statements[i];
        if (in->statement->kind == CUW_PTX_INSTRUCTION)
            lower_instruction(in, i);
        else if (in->statement->kind == CUW_PTX_LABELLING)
            end_basic_block(in);
        first_ops[i + 1] = (uint32_t)in->op_count;
    }
    cuw_add_op(in, (cuw_op){.step = cuw_return_from_call});
    cuw_add_op(in, (cuw_op){0});
    for (cuw_op *op = in->ops; op < in->ops + in->op_count; op++)
        if (cuw_is_jump(op))
            op->number = first_ops[op->number];
}

typedef struct {
    cuw_routine *routine;
    cuw_arena scratch;
} decode_job;

static bool call_may_swap(const cuw_ptx_operand *callee, const void *caller) {
    return cuw_effects_of_call(caller, callee) & CUW_MAY_SWAP;
}

static void decode(cuw_arena *arena, cuw_routine *routine) {
    const cuw_ptx_function *function = routine->function;
    cuw_decoder in = {arena, &routine->program->arena, routine, routine->program->lanes};
    cuw_origins_find(arena, function, &in.origins);
    if (cuw_watches(&in, CUW_TRACES))
        in.uses = cuw_uses_find(arena, &(cuw_uses_request){&routine->unit->module, function,
                                                           &in.origins, call_may_swap, routine});
    in.registers = cuw_arena_alloc(arena, function->register_count, sizeof *in.registers);
    in.is_read = cuw_arena_alloc(arena, function->register_count, sizeof *in.is_read);
    in.roots = cuw_arena_alloc(arena, in.origins.root_count, sizeof *in.roots);
    cuw_new_value(&in, false);
    in.carry = cuw_new_value(&in, false);
    in.values[in.carry].is_register = true;
    for (size_t i = 0; i < function->statement_count; i++)
        note_reads_and_roots(&in, i);
    lower_all(&in);
    cuw_code *code = cuw_keep_copy(
        &in, &(cuw_code){routine, .index = (size_t)(routine - routine->program->routines)},
        sizeof *code);
    cuw_hoist_invariants(&in);
    cuw_flow_graph graph = cuw_flow_graph_of(&in);
    code->first_written_arrays = cuw_find_writable_arrays(&in, &graph);
    cuw_assign_slots(&in, &graph, code);
    routine->code = code;
}

static void try_to_decode(void *data) {
    decode_job *work = data;
    if (setjmp(work->scratch.failure))
        return;
    if (setjmp(work->routine->program->arena.failure))
        cuw_arena_fail(&work->scratch, "out of memory");
    decode(&work->scratch, work->routine);
}

const cuw_code *cuw_code_of(const cuw_routine *routine, char error[CUW_PROGRAM_ERROR_BYTES]) {
    if (routine->code)
        return routine->code;
    decode_job work = {(cuw_routine *)routine};
    cuw_inner_lock(&routine->program->lock, CUW_INNER_PROGRAM);
    if (!routine->code)
        try_to_decode(&work);
    cuw_inner_unlock(&routine->program->lock, CUW_INNER_PROGRAM);
    snprintf(error, CUW_PROGRAM_ERROR_BYTES, "%s", work.scratch.error);
    cuw_arena_free(&work.scratch);
    return routine->code;
}
