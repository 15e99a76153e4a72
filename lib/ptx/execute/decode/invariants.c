/* Hoists the ops whose results are the same throughout a launch, and removes dead ops.
 *
 * Much of a small kernel loads its arguments and does arithmetic on them, with the same results in
 * every warp. Such ops move to the function's prologue, which runs only when a frame is allocated.
 * A worker reuses its frames for later warps of the same launch, and the results stay in their
 * slots.
 *
 * A backward pass first drops the pure ops whose results are never used. A forward pass then hoists
 * each pure op that is its result's only definition, and whose inputs are all constants or hoisted
 * values. A copy of such a value is dropped, and its uses read the original. Last, the remaining
 * ops are compacted and the jump targets are renumbered. */
#include "ptx/execute/decode/flow.h"
#include <limits.h>

typedef struct {
    unsigned definitions, uses;
    /* If this is nonzero, the value is only a copy of that constant or invariant value. */
    cuw_val original;
} usage;

/* Tells whether the op may be moved or dropped. An integer division may not, since a zero divisor
 * is a finding. Nor may a float operation, since its result depends on the rounding mode. */
static bool is_pure(const cuw_op *op) {
    return op->is_invariant || (op->flow == CUW_FLOW_COMPUTES && op->number < CUW_OP_FLOAT_EQUAL &&
                                !cuw_divides_integers(op->number));
}

static void count_uses(const cuw_decoder *in, usage *values) {
    for (const cuw_op *op = in->ops; op < in->ops + in->op_count; op++) {
        values[op->result].definitions++;
        for (int k = 0; k < 3; k++)
            values[op->inputs[k]].uses++;
    }
}

static void find_unused(const cuw_decoder *in, usage *values, bool *is_removed) {
    for (size_t i = in->op_count; i--;) {
        const cuw_op *op = &in->ops[i];
        is_removed[i] = is_pure(op) && !values[op->result].uses;
        for (int k = 0; is_removed[i] && k < 3; k++)
            values[op->inputs[k]].uses--;
    }
}

static void use_originals(cuw_op *op, const usage *values) {
    for (int k = 0; k < 3; k++)
        if (values[op->inputs[k]].original)
            op->inputs[k] = values[op->inputs[k]].original;
}

static bool has_invariant_inputs(const cuw_decoder *in, const cuw_op *op) {
    for (int k = 0; k < 3; k++)
        if (op->inputs[k] && !in->values[op->inputs[k]].is_constant &&
            !in->values[op->inputs[k]].is_invariant)
            return false;
    return true;
}

static bool hoist(cuw_decoder *in, cuw_op *op, usage *values) {
    use_originals(op, values);
    if (!is_pure(op) || values[op->result].definitions != 1 || !has_invariant_inputs(in, op))
        return false;
    if (op->compute && op->number == CUW_OP_COPY) {
        values[op->result].original = op->inputs[0];
    } else {
        in->values[op->result].is_invariant = true;
        *CUW_APPEND(in->arena, in->prologue, in->prologue_count) = *op;
    }
    return true;
}

/* Compacts the ops. The instructions of removed ops are still counted, as part of the next op in
 * the same basic block. */
static void remove_ops(cuw_decoder *in, const usage *values, const bool *is_removed) {
    uint32_t *new_index = cuw_arena_alloc(in->arena, in->op_count, sizeof *new_index), kept = 0;
    unsigned first_removed = UINT_MAX;
    for (size_t i = 0; i < in->op_count; i++) {
        cuw_op op = in->ops[i];
        new_index[i] = kept;
        op.instruction = (unsigned)cuw_min(op.instruction, first_removed);
        first_removed = is_removed[i] && !op.ends_basic_block ? op.instruction : UINT_MAX;
        use_originals(&op, values);
        if (!is_removed[i])
            in->ops[kept++] = op;
        else if (kept)
            in->ops[kept - 1].ends_basic_block |= op.ends_basic_block;
    }
    in->op_count = kept;
    for (cuw_op *op = in->ops; op < in->ops + kept; op++)
        if (cuw_is_jump(op))
            op->number = new_index[op->number];
}

void cuw_hoist_invariants(cuw_decoder *in) {
    usage *values = cuw_arena_alloc(in->arena, in->value_count, sizeof *values);
    bool *is_removed = cuw_arena_alloc(in->arena, in->op_count, sizeof *is_removed);
    count_uses(in, values);
    find_unused(in, values, is_removed);
    for (size_t i = 0; i < in->op_count; i++)
        is_removed[i] = is_removed[i] || hoist(in, &in->ops[i], values);
    remove_ops(in, values, is_removed);
}
