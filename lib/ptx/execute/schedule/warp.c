/* Schedules the groups of lanes within a warp, and interprets their ops.
 *
 * A group is a set of lanes that share a call frame and a program counter. A divergent branch
 * splits a group in two. Of the groups that are ready, the one in the deepest call runs first, and
 * among those the one with the lowest program counter. It runs until it is suspended, or reaches or
 * passes the place where another ready group of the same frame stands. Groups at the same place are
 * merged. In this way the lanes that are behind catch up, and the warp reconverges as early as it
 * can without any analysis of post-dominators. */
#include "ptx/execute/memory/not_finite.h"

static bool comes_before(const cuw_group *a, const cuw_group *b) {
    if (a->frame->depth != b->frame->depth)
        return a->frame->depth > b->frame->depth;
    return a->at - a->frame->code->ops < b->at - b->frame->code->ops;
}

/* Returns the ready group that should run next, or null. On the way it merges the ready groups that
 * are at the same place as that group, and drops the groups that have no lanes left. */
static cuw_group *choose_group(cuw_warp *warp) {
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

/* Returns the op at which the group must pause: the place of the nearest ready group ahead of it in
 * the same frame, or else the end of the code. */
static const cuw_op *reconvergence_limit(const cuw_warp *warp, const cuw_group *group) {
    const cuw_op *limit = group->frame->code->end;
    for (const cuw_group *other = warp->groups; other < warp->groups + warp->group_count; other++)
        if (other->frame == group->frame && other->state == CUW_READY && other->at > group->at &&
            other->at < limit)
            limit = other->at;
    return limit;
}

/* Redoes an op whose screened form has met a NaN, an infinity or a zero divisor, and marks the
 * result. The result's slot may also be an input's, so it is written last. */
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

/* Runs ops until the group reaches the limit or is suspended, or the warp starts to follow
 * undefined values. Returns the next op, or null if the group is suspended. The two flags are
 * constants, so that the compiler makes a loop for each case. `*count` grows by the instructions
 * that each lane has run. */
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

/* Tells whether each live lane is in exactly one group, and no group is empty. */
static bool groups_partition_live_lanes(const cuw_warp *warp) {
    uint32_t seen = 0;
    for (const cuw_group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        if (!group->lanes || group->lanes & seen)
            return false;
        seen |= group->lanes;
    }
    return seen == warp->live;
}

/* Groups may be switched only between basic blocks, because temporaries are written in all lanes.
 */
static bool is_at_start_of_basic_block(const cuw_group *group) {
    const cuw_code *code = group->frame->code;
    return group->at == code->ops ||
           (group->at > code->ops && group->at < code->end && group->at[-1].ends_basic_block);
}

void cuw_warp_run(cuw_worker *worker, cuw_warp *warp) {
    const _Atomic bool *is_interrupted = worker->grid->launch->is_interrupted;
    cuw_running run; /* It is not zeroed, because it is large. */
    run.worker = worker;
    run.grid = worker->grid;
    run.warp = warp;
    while (!worker->grid->stop && warp->instructions < run.grid->warp_instructions &&
           (run.group = choose_group(warp))) {
        CUW_ASSERT(groups_partition_live_lanes(warp));
        CUW_ASSERT(is_at_start_of_basic_block(run.group));
        CUW_ASSERT(!(run.group->lanes & ~run.group->frame->lanes));
        run.frame = run.group->frame;
        run.shape.lanes = run.lanes = run.group->lanes;
        run.banks[0] = run.frame->slots;
        run.banks[1] = run.frame->code->constants - 1;
        uint64_t lanes = cuw_count_lanes(run.lanes), count = 0;
        if (is_interrupted && *is_interrupted)
            cuw_stop_kernel(&run, run.group->at, CUW_STOP_INTERRUPTED, "is interrupted");
        else if ((run.windows = cuw_windows_of(worker, run.frame->code)))
            count = interpret(&run, reconvergence_limit(warp, run.group));
        else
            cuw_stop_kernel(&run, run.group->at, CUW_STOP_NO_MEMORY,
                            "cannot go on, because the host is out of memory");
        warp->instructions += count;
        worker->instructions += lanes * count;
    }
}
