/* Branches, and the detection of spin loops, in which a thread must yield so that others can
 * run. */
#include "ptx/execute/decode/decoder.h"

/* Takes a backward branch. The group yields every 65,536 backward branches of its warp, in case a
 * spin loop was not detected. */
static const cuw_op *jump_backward(cuw_running *run, const cuw_op *target) {
    enum { JUMPS_TO_A_YIELD = 1 << 16 };
    if (++run->warp->jumps & (run->grid->jumps_to_a_tick - 1))
        return target;
    run->worker->tick(run->worker);
    return cuw_suspend(run, target - 1,
                       run->warp->jumps % JUMPS_TO_A_YIELD ? CUW_READY : CUW_YIELDED);
}

static const cuw_op *branch(cuw_running *run, const cuw_op *op, uint32_t taken) {
    const cuw_op *target = run->frame->code->ops + op->number;
    if (!taken)
        return op + 1;
    if (taken == run->lanes)
        return target > op ? target : jump_backward(run, target);
    cuw_group_split(run->warp, run->group, taken)->at = target;
    return cuw_suspend(run, op, CUW_READY);
}

const cuw_op *cuw_jump(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    return branch(run, op, run->lanes);
}

const cuw_op *cuw_jump_if(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    return branch(run, op, run->lanes & run->grid->lanes->mask_of(cuw_input(run, op, 0)->narrow));
}

const cuw_op *cuw_jump_unless(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    return branch(run, op, run->lanes & ~run->grid->lanes->mask_of(cuw_input(run, op, 0)->narrow));
}

/* The op's number is at first the index of the label's statement. translate.c replaces it with an
 * op's index once all statements are lowered. */
static void add_jump(cuw_decoder *in, cuw_step *step, cuw_val condition,
                     const cuw_ptx_operand *label) {
    if (cuw_require(in, label->kind == CUW_PTX_LABEL))
        cuw_add_op(in, (cuw_op){.step = step,
                                .inputs = {condition},
                                .ends_basic_block = true,
                                .number = label->symbol->index});
}

static void lower_branch(cuw_decoder *in) {
    const cuw_ptx_statement *statement = in->statement;
    const cuw_ptx_operand *guard =
        statement->guarded ? &statement->operands[statement->operand_count] : NULL;
    cuw_take(in, " uni ");
    add_jump(in,
             !guard           ? cuw_jump
             : guard->negated ? cuw_jump_unless
                              : cuw_jump_if,
             guard ? cuw_register(in, guard) : 0, cuw_operand(in, 0));
}

static const cuw_op *trap(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    return cuw_stop_kernel(run, op, CUW_STOP_TRAP, "%s", (const char *)op->detail);
}

static void lower_trap(cuw_decoder *in) {
    cuw_add_op(in, (cuw_op){.step = trap, .detail = "runs a trap instruction"});
}

static void lower_indexed(cuw_decoder *in) {
    const cuw_ptx_function *function = in->routine->function;
    const cuw_ptx_operand *list = cuw_operand(in, 1);
    cuw_take_all(in, " idx uni ");
    if (!cuw_require(in, list->kind == CUW_PTX_LABEL &&
                             list->symbol->index + 1 < function->statement_count))
        return;
    const cuw_ptx_statement *targets = &function->statements[list->symbol->index + 1];
    for (int i = 0; i < targets->operand_count; i++)
        add_jump(in, cuw_jump_if, OP(EQUAL, cuw_source(in, 0, CUW_U32), K32(i)),
                 &targets->operands[i]);
    cuw_add_op(in,
               (cuw_op){.step = trap, .detail = "jumps through a table with an index outside it"});
}

/* Tells whether the warp has repeated the read so often that it must be spinning. A loop that also
 * stores or passes barriers is usually doing work, so it needs many more repeats to count as a
 * spin. Once a warp has spun in such a loop, the lower limit applies to all its loops.
 *
 * A spin loop may read several flags in turn, so this uses Brent's cycle detection: the remembered
 * read is replaced only after a number of other reads, and that number doubles until it covers the
 * whole loop. */
static bool is_spinning(cuw_warp *warp, cuw_poll *known, uint64_t hash) {
    enum { MOST_REPEATS = UINT8_MAX, MOST_IDLE_REPEATS = 8 };
    if (hash == known->hash) {
        known->repeats = (uint8_t)cuw_min(known->repeats + 1U, MOST_REPEATS);
        known->idle_repeats = (uint8_t)cuw_min(known->idle_repeats + 1U, MOST_IDLE_REPEATS);
        known->most_misses = known->misses;
        known->misses = 0;
        if (known->idle_repeats == MOST_IDLE_REPEATS)
            return true;
        warp->has_spun_busily |= known->repeats == MOST_REPEATS;
        return warp->has_spun_busily && known->repeats >= MOST_IDLE_REPEATS;
    }
    if (known->misses < known->most_misses)
        known->misses++;
    else
        *known = (cuw_poll){hash, .most_misses =
                                      (uint8_t)cuw_min(2U * known->most_misses + 1, UINT8_MAX)};
    return false;
}

static const cuw_op *poll(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    const cuw_slot *values = cuw_input(run, op, 0), *addresses = cuw_input(run, op, 1);
    uint64_t index = (uint64_t)(op - run->frame->code->ops), hash = index << 32 | run->lanes;
    (void)result;
    CUW_EACH_LANE (lane, run->lanes)
        hash += (addresses->wide[lane] << 20 ^
                 (op->number ? values->wide[lane] : values->narrow[lane])) *
                (2 * lane + 1);
    if (!is_spinning(run->warp, &run->warp->polls[index % CUW_POLLS], hash))
        return op + 1;
    run->warp->block->has_spun = true;
    return cuw_suspend(run, op, CUW_YIELDED);
}

void cuw_add_poll(cuw_decoder *in, cuw_val value, cuw_val address) {
    cuw_add_op(in, (cuw_op){.step = poll,
                            .inputs = {value, address},
                            .ends_basic_block = true,
                            .number = cuw_is_wide(in, value)});
}

void cuw_note_warp_activity(cuw_warp *warp) {
    for (int i = 0; i < CUW_POLLS; i++)
        warp->polls[i].idle_repeats = 0;
}

static const cuw_op *sleep_and_yield(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    run->warp->block->has_spun = true;
    run->warp->block->clock += cuw_input(run, op, 0)->narrow[__builtin_ctz(run->lanes)];
    return cuw_suspend(run, op, CUW_YIELDED);
}

static void lower_sleep(cuw_decoder *in) {
    cuw_add_op(in, (cuw_op){.step = sleep_and_yield,
                            .inputs = {cuw_source(in, 0, cuw_take_integer_type(in))},
                            .ends_basic_block = true});
}

const cuw_lowering_row cuw_branch_rows[] = {{" bra ", lower_branch},
                                            {" brx ", lower_indexed},
                                            {" trap ", lower_trap},
                                            {" nanosleep ", lower_sleep},
                                            {0}};
