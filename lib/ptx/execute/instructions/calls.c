/* Calls, returns and exits. Arguments and results are copied between the two frames in local
 * memory. */
#include "ptx/execute/decode/decoder.h"
#include <inttypes.h>

/* Copies either the results or the arguments. */
static void copy_parameters(const cuw_running *run, const cuw_call_frame *callee, uint32_t lanes,
                            bool returns) {
    const cuw_call_site *call = callee->call->detail;
    const cuw_routine *routine = callee->code->routine;
    const cuw_ptx_function *function = routine->function;
    size_t count = returns ? cuw_min(call->result_count, function->result_count)
                           : cuw_min(call->count - call->result_count, function->parameter_count);
    for (size_t i = 0; i < count; i++) {
        cuw_definition theirs = call->places[i + (returns ? 0 : call->result_count)];
        cuw_definition own =
            routine->unit
                ->definitions[function->first_symbol + i + (returns ? 0 : function->result_count)];
        size_t bytes = cuw_min(theirs.symbol->bytes, own.symbol->bytes);
        if (run->warp->follows_undefined && bytes)
            cuw_local_forget_defined(
                run->warp,
                returns ? callee->caller->start + theirs.place : callee->start + own.place, bytes);
        CUW_EACH_LANE (lane, lanes) {
            char *local = cuw_local_of(run->warp, lane),
                 *outer = local + callee->caller->start + theirs.place,
                 *inner = local + callee->start + own.place;
            if (run->warp->follows_undefined)
                cuw_local_copy(run->grid, returns ? outer : inner, returns ? inner : outer, bytes);
            else
                memcpy(returns ? outer : inner, returns ? inner : outer, bytes);
        }
    }
}

/* Tells whether the routine is a device function whose parameters and results are all .param
 * variables. Compilers pass nothing in registers, so that is unsupported. */
static bool is_callable(const cuw_routine *routine) {
    const cuw_ptx_function *function = routine->function;
    size_t end = function->first_symbol + function->result_count + function->parameter_count;
    for (size_t i = function->first_symbol; i < end; i++)
        if (i >= function->end_symbol || routine->unit->module.symbols[i]->space != CUW_PTX_PARAM)
            return false;
    return !function->is_kernel;
}

static const cuw_op *enter(cuw_running *run, const cuw_op *op, const cuw_routine *callee) {
    char error[CUW_PROGRAM_ERROR_BYTES];
    const cuw_code *code = cuw_code_of(callee, error);
    if (!code)
        return cuw_stop_kernel(run, op, CUW_STOP_UNSUPPORTED, "cannot call %.*s, because %s",
                               CUW_SPAN(callee->function->name), error);
    cuw_call_frame *frame = cuw_frame_enter(run, op, code);
    if (frame) {
        copy_parameters(run, frame, run->lanes, false);
        run->group->frame = frame;
        run->group->at = code->ops;
    }
    return NULL;
}

static const cuw_op *call_directly(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    return enter(run, op, ((const cuw_call_site *)op->detail)->callee);
}

/* Calls the first lane's target. The lanes that have a different target stay at this op, and run it
 * again later. */
static const cuw_op *call_indirectly(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    const cuw_program *program = run->frame->code->routine->program;
    const cuw_slot *targets = cuw_input(run, op, 0);
    uint64_t target = targets->wide[__builtin_ctz(run->lanes)],
             index = (target - CUW_CODE_WINDOW) / CUW_CODE_UNIT;
    uint32_t alike = 0;
    (void)result;
    CUW_EACH_LANE (lane, run->lanes)
        alike |= (uint32_t)(targets->wide[lane] == target) << lane;
    run->group->at = op;
    run->group = cuw_group_split(run->warp, run->group, run->lanes = alike);
    if (target % CUW_CODE_UNIT || index >= program->routine_count ||
        !program->routines[index].is_taken || !is_callable(&program->routines[index]))
        return cuw_stop_kernel(run, op, CUW_STOP_BAD_CALL,
                               "calls 0x%" PRIx64 ", which is no device function", target);
    return enter(run, op, &program->routines[index]);
}

static const cuw_op *exit_thread(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)op, (void)result;
    for (cuw_call_frame *frame = run->frame; frame;)
        frame = cuw_frame_leave(run->worker, frame, run->lanes);
    run->group->lanes = 0;
    if (run->warp->live &= ~run->lanes)
        cuw_collectives_settle(run);
    return NULL;
}

const cuw_op *cuw_return_from_call(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    if (!run->frame->caller)
        return exit_thread(run, op, result);
    copy_parameters(run, run->frame, run->lanes, true);
    run->group->at = run->frame->call + 1;
    run->group->frame = cuw_frame_leave(run->worker, run->frame, run->lanes);
    return NULL;
}

static void lower_leave(cuw_decoder *in) {
    cuw_take(in, " uni ");
    cuw_add_op(in, (cuw_op){.step = cuw_ptx_is(in->statement, " ret ") ? cuw_return_from_call
                                                                       : exit_thread,
                            .ends_basic_block = true});
}

static cuw_call_site *describe_call(cuw_decoder *in, const cuw_ptx_operand *callee) {
    const cuw_ptx_statement *statement = in->statement;
    cuw_call_site call = {
        .result_count = (size_t)(callee - statement->operands),
        .places = cuw_arena_alloc(in->kept, statement->operand_count, sizeof(cuw_definition)),
        .uses = cuw_uses_of_statement(in)};
    for (const cuw_ptx_operand *at = statement->operands;
         at < statement->operands + statement->operand_count; at++)
        if (at != callee && at->kind != CUW_PTX_LABEL &&
            cuw_require(in, at->kind == CUW_PTX_VARIABLE && at->symbol->space == CUW_PTX_PARAM &&
                                !(at->symbol->parameter && in->routine->function->is_kernel) &&
                                cuw_definition_of(in->routine->unit, at->symbol).symbol))
            call.places[call.count++] = cuw_definition_of(in->routine->unit, at->symbol);
    return cuw_keep_copy(in, &call, sizeof call);
}

static void lower_call(cuw_decoder *in) {
    const cuw_ptx_operand *callee = cuw_ptx_callee(in->statement);
    cuw_take(in, " uni ");
    in->positions_used = CUW_PTX_MAX_OPERANDS;
    if (!cuw_require(in, callee))
        return;
    cuw_call_site *call = describe_call(in, callee);
    cuw_op op = {.step = call_directly, .ends_basic_block = true, .detail = call};
    cuw_require(in, call->count >= call->result_count);
    if (callee->kind != CUW_PTX_FUNCTION) {
        /* The call gets a basic block of its own, since some lanes may wait at it. */
        op.inputs[0] = OP(COPY, cuw_read(in, callee, CUW_U64));
        in->ops[in->op_count - 1].ends_basic_block = true;
        op.step = call_indirectly;
        op.flow = CUW_FLOW_DECIDES;
    } else if (cuw_definition_of(in->routine->unit, callee->symbol).symbol) {
        call->callee = &in->routine->program
                            ->routines[cuw_definition_of(in->routine->unit, callee->symbol).place];
        cuw_require(in, is_callable(call->callee));
    } else {
        cuw_add_service(in, callee->text, call);
        return;
    }
    if (cuw_effects_of_call(in->routine, callee) & CUW_MAY_STORE) {
        in->targets.are_unknown = true;
        op.written_arrays = CUW_ALL_SHARED_ARRAYS;
    }
    cuw_add_op(in, op);
}

const cuw_lowering_row cuw_call_rows[] = {{" ret exit ", lower_leave}, {" call ", lower_call}, {0}};
