/* The barriers of a block (bar and barrier). Barriers count warps, and a warp arrives when all of
 * its live lanes have reached the same barrier. */
#include "ptx/execute/decode/decoder.h"

/* The kinds of barrier, in the order of the modifiers sync, arrive and red. */
enum { WAITS = 1, ARRIVES, REDUCES };

static const cuw_op *reach_barrier(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    int first = __builtin_ctz(run->lanes);
    (void)result;
    run->group->barrier = (uint8_t)(cuw_input(run, op, 0)->narrow[first] % CUW_BARRIERS);
    run->warp->expected = (cuw_input(run, op, 1)->narrow[first] + CUW_LANES - 1) / CUW_LANES;
    if (op->number == REDUCES)
        run->warp->votes |= run->lanes & run->grid->lanes->mask_of(cuw_input(run, op, 2)->narrow);
    cuw_note_warp_activity(run->warp);
    return cuw_suspend(run, op, CUW_AT_BARRIER);
}

static void release_warp(cuw_warp *warp, unsigned votes) {
    for (cuw_group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        CUW_ASSERT(group->state == CUW_AT_BARRIER);
        group->state = CUW_READY;
        warp->block->writable_arrays |=
            group->frame->caller ? CUW_ALL_SHARED_ARRAYS : group->at[-1].written_arrays;
        CUW_EACH_LANE (lane, group->at[-1].number == REDUCES ? group->lanes : 0)
            warp->received.narrow[lane] = votes;
    }
}

static bool try_to_pass(const cuw_tracer *tracer, cuw_thread_block *block, unsigned index) {
    __auto_type barrier = &block->barriers[index];
    CUW_ASSERT(!(barrier->waiting & ~block->live));
    CUW_ASSERT(cuw_count_lanes(barrier->waiting) <= barrier->arrived);
    if (barrier->arrived <
        (barrier->expected ? barrier->expected : (unsigned)__builtin_popcount(block->live)))
        return false;
    if (block->trace)
        tracer->pass(block->trace, index, barrier->waiting, barrier->waiting == block->live);
    if (barrier->waiting == block->live && !block->has_async_copies)
        block->writable_arrays = 0;
    block->scanned_arrays = 0;
    CUW_EACH_LANE (warp, barrier->waiting)
        release_warp(&block->warps[warp], barrier->votes);
    memset(barrier, 0, sizeof *barrier);
    block->has_given_way = false;
    return true;
}

static bool has_arrived(const cuw_warp *warp) {
    for (const cuw_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (group->state != CUW_AT_BARRIER || group->barrier != warp->groups->barrier)
            return false;
    return !(warp->block->barriers[warp->groups->barrier].waiting >> warp->index & 1);
}

static bool remove_exited_warp(const cuw_tracer *tracer, cuw_warp *warp) {
    bool any = false;
    CUW_ASSERT(warp->block->live >> warp->index & 1);
    warp->block->live &= ~(1U << warp->index);
    for (unsigned i = 0; i < CUW_BARRIERS; i++)
        any |= warp->block->barriers[i].arrived && try_to_pass(tracer, warp->block, i);
    return any;
}

/* The group's program counter is just after the barrier's op. Only __syncthreads() must be reached
 * at one place by all threads; other barriers may be reached at several. */
static bool is_at_syncthreads(const cuw_group *group) {
    return group->at[-1].detail;
}

/* Compares the source positions of the two barriers and of their callers, since the compiler may
 * have duplicated one source line's barrier. */
static bool wait_at_same_place(const cuw_group *a, const cuw_group *b) {
    const cuw_op *first = a->at - 1, *second = b->at - 1;
    const cuw_call_frame *one = a->frame, *other = b->frame;
    if (first == second && one->path == other->path)
        return true;
    for (; one && other;
         first = one->call, second = other->call, one = one->caller, other = other->caller)
        if (one->code != other->code ||
            (first != second &&
             (!first->location || !cuw_ptx_is_same_place(&one->code->routine->unit->module,
                                                         first->location, second->location))))
            return false;
    return one == other;
}

static cuw_running running_of(cuw_worker *worker, cuw_warp *warp, cuw_group *group) {
    return (cuw_running){.worker = worker, worker->grid, warp, group, group->frame};
}

/* Compares each of the arriving warp's groups with the first group that waits at the barrier. */
static void check_places(cuw_worker *worker, cuw_warp *warp, uint32_t waiting) {
    cuw_warp *first_warp = waiting ? &warp->block->warps[__builtin_ctz(waiting)] : warp;
    cuw_group *first = first_warp->groups;
    for (cuw_group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        if (!is_at_syncthreads(first) || !is_at_syncthreads(group) ||
            wait_at_same_place(first, group))
            continue;
        cuw_running theirs = running_of(worker, first_warp, first),
                    own = running_of(worker, warp, group);
        cuw_check_site site = {first->frame->code->routine->function, first->at[-1].location};
        cuw_thread_place other =
            cuw_place_of(&theirs, (uint32_t)__builtin_ctz(first->lanes), &site);
        cuw_report_divergence(&own, group->at - 1, (uint32_t)__builtin_ctz(group->lanes), &other,
                              "waits at a different __syncthreads() than");
    }
}

bool cuw_barriers_settle(cuw_worker *worker, cuw_warp *warp) {
    const cuw_tracer *tracer = worker->grid->launch->tracer;
    if (!warp->live)
        return remove_exited_warp(tracer, warp);
    CUW_ASSERT(warp->group_count > 0);
    if (!has_arrived(warp))
        return false;
    unsigned index = warp->groups->barrier;
    __auto_type barrier = &warp->block->barriers[index];
    bool goes_on = warp->groups->at[-1].number == ARRIVES;
    check_places(worker, warp, barrier->waiting);
    if (warp->block->trace && warp->expected)
        tracer->arrive(warp->block->trace, index, warp->index);
    barrier->arrived++;
    barrier->expected = warp->expected;
    barrier->votes += (unsigned)__builtin_popcount(warp->votes);
    warp->votes = 0;
    if (goes_on)
        release_warp(warp, 0);
    else
        barrier->waiting |= 1U << warp->index;
    return try_to_pass(tracer, warp->block, index) || goes_on;
}

/* bar.red.and counts the negated votes: all votes are true if that count is zero. */
static void lower_barrier(cuw_decoder *in) {
    enum { POPULATION = 1, ALL, ANY };
    unsigned kind = (unsigned)cuw_take(in, " sync arrive red ");
    bool reduces = kind == REDUCES;
    int first_source = reduces ? 1 : 0, reduction = reduces ? cuw_take(in, " popc and or ") : 0;
    bool is_aligned = cuw_take(in, " aligned ") || cuw_ptx_is(in->statement, " bar ");
    cuw_take_all(in, " cta u32 pred ");
    if (cuw_take(in, " warp ")) {
        cuw_add_warp_barrier(in);
        return;
    }
    bool has_count = cuw_operands_at(in, reduces ? 3 : 1);
    cuw_val index = cuw_source(in, first_source, CUW_U32),
            count = has_count ? cuw_source(in, first_source + 1, CUW_U32) : 0;
    cuw_val vote = reduces ? cuw_source(in, 2 + has_count, CUW_PRED) : 0;
    bool is_syncthreads =
        is_aligned && !has_count && in->values[index].is_constant && !in->values[index].bits;
    cuw_require(in, kind && (!reduces || reduction));
    cuw_add_op(in, (cuw_op){.step = reach_barrier,
                            .inputs = {index, count, reduction == ALL ? OP(NOT, vote) : vote},
                            .ends_basic_block = true,
                            .stops_whole_block = !has_count && kind != ARRIVES,
                            .flow = CUW_FLOW_VOTES,
                            .number = kind,
                            .detail = is_syncthreads ? in->statement : NULL});
    cuw_val votes = reduces ? cuw_add_step(in, false, (cuw_op){.step = cuw_receive}) : 0;
    if (reduces)
        cuw_set_result(
            in, reduction == POPULATION ? votes : OP(EQUAL + (reduction == ANY), votes, K32(0)),
            CUW_U32);
}

const cuw_lowering_row cuw_barrier_rows[] = {{" bar barrier ", lower_barrier}, {0}};
