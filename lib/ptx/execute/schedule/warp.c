/* Chooses among a warp's groups, and interprets their ops. */
#include "ptx/execute/memory/not_finite.h"

static bool comes_before(const cuw_group *a, const cuw_group *b) {
    if (a->frame->depth != b->frame->depth)
        return a->frame->depth > b->frame->depth;
    return a->at - a->frame->code->ops < b->at - b->frame->code->ops;
}

/* Drops the groups that have no lanes left. */
static cuw_group *choose(cuw_warp *warp) {
    cuw_group *best = NULL;
    for (int i = 0; i < warp->group_count;) {
        cuw_group *group = &warp->groups[i];
        bool is_ready = group->state == CUW_READY;
        if (is_ready && best && group->frame == best->frame && group->at == best->at) {
            best->lanes |= group->lanes;
            group->lanes = 0;
        }
        if (!group->lanes) {
            if (i < --warp->group_count)
                *group = warp->groups[warp->group_count];
            continue;
        }
        best = is_ready && (!best || comes_before(group, best)) ? group : best;
        i++;
    }
    return best;
}

/* Where the next group waits that it could join. */
static const cuw_op *limit_of(const cuw_warp *warp, const cuw_group *group) {
    const cuw_op *limit = group->frame->code->end;
    for (const cuw_group *other = warp->groups; other < warp->groups + warp->group_count; other++)
        if (other->frame == group->frame && other->state == CUW_READY && other->at > group->at &&
            other->at < limit)
            limit = other->at;
    return limit;
}

/* Does the work of a screened form that has refused. The result's slot may be an input's, so it is
 * written last. */
__attribute__((noinline)) static void compute_exceptional(cuw_running *run, const cuw_op *op,
                                                          cuw_slot *result) {
    cuw_slot values;
    cuw_compute_unscreened(run, op, &values);
    if (cuw_divides_integers(op->number))
        cuw_undefined_find_zero_divisors(run, op);
    else
        cuw_not_finite_find_births(run, op, &values);
    memcpy(result, &values, sizeof values >> !op->is_wide);
}

/* Runs ops until the group reaches the limit, is suspended, or starts to follow undefined values.
 * Returns the next op, or null if the group is suspended. The two flags are constants, so that the
 * compiler makes a loop for each case. `count` gets the instructions that each lane has run. */
CUW_INLINE const cuw_op *run_ops(cuw_running *run, const cuw_op *op, const cuw_op *limit,
                                 uint64_t *count, bool may_be_partial, bool follows_undefined) {
    char *slots = run->frame->slots;
    const cuw_warp *warp = run->warp;
    bool is_partial = may_be_partial && run->lanes != run->frame->lanes;
    cuw_slot scratch;
    *count -= op->instruction;
    while (op < limit) {
        bool blends = is_partial & op->is_lasting, may_follow = true;
        cuw_slot *result = blends ? &scratch : (cuw_slot *)(slots + op->result);
        const cuw_op *next = op + 1;
        if (follows_undefined)
            cuw_undefined_follow(run, op);
        if (!op->compute) {
            if ((next = op->step(run, op, result)) != op + 1)
                *count += (uint64_t)op[1].instruction - (next ? next->instruction : 0);
            if (!next)
                return NULL;
        } else if (__builtin_expect((may_follow = op->compute(result, cuw_input(run, op, 0),
                                                              cuw_input(run, op, 1),
                                                              cuw_input(run, op, 2), &run->shape)),
                                    false)) {
            compute_exceptional(run, op, result);
        }
        if (blends)
            run->grid->lanes->blend[op->is_wide](slots + op->result, &scratch, run->lanes);
        op = next;
        if (may_follow && !follows_undefined && warp->follows_undefined)
            break;
    }
    *count += op->instruction;
    return op;
}

/* Returns how many instructions each lane has run. */
static uint64_t interpret(cuw_running *run, const cuw_op *limit) {
    const cuw_op *op = run->group->at;
    uint64_t count = 0;
    if (!run->warp->follows_undefined)
        op = run->lanes == run->frame->lanes ? run_ops(run, op, limit, &count, false, false)
                                             : run_ops(run, op, limit, &count, true, false);
    if (op && op < limit)
        op = run_ops(run, op, limit, &count, true, true);
    if (op)
        run->group->at = op;
    return count;
}

void cuw_warp_run(cuw_worker *worker, cuw_warp *warp) {
    const _Atomic bool *is_interrupted = worker->grid->launch->is_interrupted;
    cuw_running run; /* too large to be cleared each time */
    run.worker = worker;
    run.grid = worker->grid;
    run.warp = warp;
    while (!worker->grid->stop && warp->instructions < run.grid->warp_instructions &&
           (run.group = choose(warp))) {
        run.frame = run.group->frame;
        run.shape.lanes = run.lanes = run.group->lanes;
        run.banks[0] = run.frame->slots;
        run.banks[1] = run.frame->code->constants - 1;
        uint64_t lanes = cuw_count_lanes(run.lanes), count = 0;
        if (is_interrupted && *is_interrupted)
            cuw_stop_kernel(&run, run.group->at, CUW_STOP_INTERRUPTED, "is interrupted");
        else if ((run.windows = cuw_windows_of(worker, run.frame->code)))
            count = interpret(&run, limit_of(warp, run.group));
        else
            cuw_stop_kernel(&run, run.group->at, CUW_STOP_NO_MEMORY,
                            "finds the host out of memory");
        warp->instructions += count;
        worker->instructions += lanes * count;
    }
}
