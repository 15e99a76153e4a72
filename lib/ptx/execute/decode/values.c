/* Adds values and ops to the code that is being decoded. */
#include "ptx/execute/decode/decoder.h"

cuw_val cuw_new_value(cuw_decoder *in, bool is_wide) {
    CUW_APPEND(in->arena, in->values, in->value_count)->is_wide = is_wide;
    return (cuw_val)in->value_count - 1;
}

cuw_val cuw_constant(cuw_decoder *in, uint64_t bits, bool is_wide) {
    bits = is_wide ? bits : (uint32_t)bits;
    cuw_val *recent = &in->recent_constants[(bits * 2 + is_wide) % CUW_RECENT_CONSTANTS];
    if (!*recent || in->values[*recent].bits != bits || cuw_is_wide(in, *recent) != is_wide) {
        *recent = cuw_new_value(in, is_wide);
        in->values[*recent] = (cuw_value_facts){is_wide, true, .bits = bits};
    }
    return *recent;
}

cuw_op *cuw_add_op(cuw_decoder *in, cuw_op op) {
    cuw_op *added = CUW_APPEND(in->arena, in->ops, in->op_count);
    *added = op;
    if (op.step == cuw_jump_if || op.step == cuw_jump_unless)
        added->flow = CUW_FLOW_DECIDES;
    added->location = in->statement ? in->statement->location : 0;
    added->instruction = in->instructions;
    return added;
}

cuw_val cuw_add_step(cuw_decoder *in, bool is_wide, cuw_op op) {
    op.result = cuw_new_value(in, is_wide);
    return cuw_add_op(in, op)->result;
}

cuw_val cuw_compute(cuw_decoder *in, cuw_operation operation, const cuw_val inputs[3]) {
    const cuw_lane_form *form = &in->lanes->forms[operation][cuw_is_wide(in, inputs[0])];
    cuw_require(in, form->function);
    for (int i = 0; i < 3; i++)
        cuw_require(in, !inputs[i] || cuw_is_wide(in, inputs[i]) == (form->wide_inputs >> i & 1));
    cuw_lane_function *screened = in->lanes->screened[operation][cuw_is_wide(in, inputs[0])];
    bool is_watched = cuw_watches(in, cuw_divides_integers(operation) ? CUW_FOLLOWS_UNDEFINED
                                                                      : CUW_FOLLOWS_NOT_FINITE);
    return cuw_add_step(in, form->has_wide_result,
                        (cuw_op){screened && is_watched ? screened : form->function,
                                 .inputs = {inputs[0], inputs[1], inputs[2]},
                                 .flow = CUW_FLOW_COMPUTES, .number = operation});
}

void cuw_assign(cuw_decoder *in, cuw_val to, cuw_val value) {
    cuw_require(in, cuw_is_wide(in, to) == cuw_is_wide(in, value));
    if (!value || in->values[value].is_register || !in->op_count ||
        in->ops[in->op_count - 1].result != value)
        OP(COPY, value);
    in->ops[in->op_count - 1].result = to;
}

void *cuw_keep_copy(cuw_decoder *in, const void *data, size_t bytes) {
    return memcpy(cuw_arena_alloc(in->kept, bytes, 1), data, bytes);
}
