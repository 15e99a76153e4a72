/* Collectives, which the lanes of a warp do together: shuffles, votes, matches, reductions and warp
 * barriers.
 *
 * Each becomes two ops, except a barrier, which has no result. In the first, the lanes put their
 * operands in the warp, and wait for the other live lanes of their mask, wherever in the code those
 * are. When all have arrived, the results are computed. In the second op each lane fetches its
 * result. */
#include "ptx/execute/decode/decoder.h"
#include "ptx/execute/memory/undefined.h"
#include <stdio.h>

enum { MEET, SHUFFLE, BALLOT, MATCH, SUM, AND, OR, XOR, LEAST, GREATEST };

static uint32_t reduce(unsigned kind, const uint32_t *values, uint32_t members) {
    uint32_t total = kind == AND || kind == LEAST ? UINT32_MAX : 0;
    CUW_EACH_LANE (lane, members) {
        uint32_t value = values[lane];
        total = kind == BALLOT  ? total | (uint32_t)(value != 0) << lane
                : kind == SUM   ? total + value
                : kind == AND   ? total & value
                : kind == OR    ? total | value
                : kind == XOR   ? total ^ value
                : kind == LEAST ? (uint32_t)cuw_min(total, value)
                                : (uint32_t)cuw_max(total, value);
    }
    return total;
}

/* Returns the shadow of the result, for any kind but a shuffle. A minimum or a maximum is one of
 * the operands, and keeps that operand's marks. */
static cuw_undefined undefined_part(const cuw_warp *warp, unsigned kind, uint32_t members,
                                    uint32_t total) {
    cuw_undefined all = {0};
    CUW_EACH_LANE (lane, members) {
        cuw_undefined offer = warp->undefined_offers[lane];
        if (cuw_undefined_spread(offer).bits)
            all = (cuw_undefined){kind == BALLOT ? all.bits | 1U << lane : UINT32_MAX,
                                  offer.origin | CUW_IS_COMPUTED};
        else if (!all.bits && kind >= LEAST && warp->offered.narrow[lane] == total)
            all = offer;
    }
    return all;
}

/* The fast path for a shuffle of the whole warp. Returns false if some lane's mask is not full. */
static bool shuffle_among_all(cuw_warp *warp) {
    uint32_t common = UINT32_MAX;
    for (int lane = 0; lane < CUW_LANES; lane++)
        common &= warp->members.narrow[lane];
    for (int lane = 0; lane < CUW_LANES; lane++)
        warp->received.narrow[lane] = warp->offered.narrow[warp->sources.narrow[lane] % CUW_LANES];
    return common == UINT32_MAX;
}

/* The lanes of `present` have offered their values, and those of `lanes` get their results. */
static void exchange(cuw_warp *warp, unsigned kind, uint32_t lanes, uint32_t present) {
    const uint32_t *offered = warp->offered.narrow;
    uint32_t reduced_for = 0, total = 0;
    if (kind == SHUFFLE && lanes == UINT32_MAX && !warp->follows_undefined &&
        shuffle_among_all(warp))
        return;
    CUW_EACH_LANE (lane, kind == MEET ? 0 : lanes) {
        uint32_t members = warp->members.narrow[lane] & present,
                 source = warp->sources.narrow[lane] % CUW_LANES;
        if (kind == SHUFFLE) {
            total = present >> source & 1 ? offered[source] : 0;
        } else if (kind == MATCH) {
            total = 0;
            CUW_EACH_LANE (other, members)
                total |= (uint32_t)(offered[other] == offered[lane]) << other;
        } else if (members != reduced_for) {
            total = reduce(kind, offered, reduced_for = members);
        }
        warp->received.narrow[lane] = total;
        if (kind == SHUFFLE && !(members >> source & 1))
            warp->lack_sources |= 1U << lane;
        if (warp->follows_undefined)
            warp->undefined_receipts[lane] = kind == SHUFFLE
                                                 ? warp->undefined_offers[source]
                                                 : undefined_part(warp, kind, members, total);
    }
}

/* Returns the waiting lanes whose live partners are all waiting with the same mask. */
static uint32_t find_complete(const cuw_warp *warp, uint32_t waiting) {
    uint32_t complete = 0;
    for (uint32_t left = waiting; left;) {
        uint32_t mask = warp->members.narrow[__builtin_ctz(left)], alike = 0;
        CUW_EACH_LANE (lane, left)
            alike |= (uint32_t)(warp->members.narrow[lane] == mask) << lane;
        complete |= mask & warp->live & ~alike ? 0 : alike;
        left &= ~alike;
    }
    return complete;
}

/* Tells the tracer that each lane has synchronised with the lanes of its mask. */
static void trace_meetings(const cuw_running *run, uint32_t lanes, bool are_barriers) {
    const cuw_warp *warp = run->warp;
    for (uint32_t met; lanes && warp->block->trace; lanes &= ~met) {
        met = (warp->members.narrow[__builtin_ctz(lanes)] & lanes) | (lanes & -lanes);
        run->grid->launch->tracer->meet(warp->block->trace, warp->index, met,
                                        !are_barriers       ? CUW_EXCHANGE
                                        : met == warp->live ? CUW_BARRIER_OF_ALL
                                                            : CUW_BARRIER_OF_SOME);
    }
}

void cuw_collectives_settle(const cuw_running *run) {
    cuw_warp *warp = run->warp;
    uint32_t waiting = 0, at_barrier = 0;
    for (const cuw_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (group->state == CUW_AT_COLLECTIVE) {
            waiting |= group->lanes;
            at_barrier |= group->at[-1].number == MEET ? group->lanes : 0;
        }
    uint32_t complete = find_complete(warp, waiting);
    trace_meetings(run, complete & at_barrier, true);
    trace_meetings(run, complete & ~at_barrier, false);
    for (int i = complete ? warp->group_count : 0; i--;) {
        cuw_group *group = &warp->groups[i];
        if (group->lanes & complete) {
            CUW_ASSERT(group->state == CUW_AT_COLLECTIVE);
            exchange(warp, group->at[-1].number, group->lanes & complete, complete);
            cuw_group_split(warp, group, group->lanes & complete)->state = CUW_READY;
        }
    }
}

static void check_masks(const cuw_running *run, const cuw_op *op) {
    const uint32_t *masks = cuw_input(run, op, 2)->narrow;
    uint32_t outsiders = run->lanes & ~run->grid->lanes->mask_of(masks);
    if (!outsiders)
        return;
    uint32_t lane = (uint32_t)__builtin_ctz(outsiders);
    char words[120];
    snprintf(words, sizeof words,
             "joins a warp operation whose mask 0x%08x leaves out its own lane, %u", masks[lane],
             lane);
    cuw_report_divergence(run, op, lane, NULL, words);
}

static const cuw_op *meet(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    cuw_warp *warp = run->warp;
    cuw_slot *into[] = {&warp->offered, &warp->sources, &warp->members};
    uint32_t partners = 0;
    (void)result;
    check_masks(run, op);
    warp->lack_sources &= ~run->lanes;
    for (int i = 0; i < 3; i++)
        run->grid->lanes->blend[false](into[i], cuw_input(run, op, i), run->lanes);
    CUW_EACH_LANE (lane, warp->follows_undefined ? run->lanes : 0)
        warp->undefined_offers[lane] = cuw_undefined_input(run, op, 0, lane);
    CUW_EACH_LANE (lane, run->lanes == warp->live ? 0 : run->lanes)
        partners |= warp->members.narrow[lane];
    if (partners & warp->live & ~run->lanes) {
        cuw_suspend(run, op, CUW_AT_COLLECTIVE);
        cuw_collectives_settle(run);
        return NULL;
    }
    trace_meetings(run, run->lanes, op->number == MEET);
    exchange(warp, op->number, run->lanes, run->lanes);
    return op + 1;
}

static cuw_undefined undefined_shuffle_result(cuw_running *run, const cuw_op *op, uint32_t lane) {
    const cuw_warp *warp = run->warp;
    return cuw_undefined_name_result(
        run, op, lane,
        warp->members.narrow[lane] >> warp->sources.narrow[lane] % CUW_LANES & 1
            ? "a shuffle from a lane that has exited or does not exist"
            : "a shuffle from a lane outside its mask");
}

const cuw_op *cuw_receive(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    memcpy(result->narrow, run->warp->received.narrow, sizeof result->narrow);
    CUW_EACH_LANE (lane, op->flow && run->warp->follows_undefined ? run->lanes : 0)
        cuw_undefined_set_result(run, op, lane, run->warp->undefined_receipts[lane]);
    CUW_EACH_LANE (lane, op->flow ? run->warp->lack_sources & run->lanes : 0)
        cuw_undefined_set_result(run, op, lane, undefined_shuffle_result(run, op, lane));
    return op + 1;
}

static cuw_val add_collective(cuw_decoder *in, unsigned kind, cuw_val offered, cuw_val source,
                              cuw_val members) {
    cuw_require(in, !cuw_is_wide(in, offered));
    cuw_add_op(in, (cuw_op){.step = meet,
                            .inputs = {offered, source, members},
                            .ends_basic_block = true,
                            .number = kind});
    return kind == MEET
               ? 0
               : cuw_add_step(in, false, (cuw_op){.step = cuw_receive, .flow = CUW_FLOW_OWN});
}

void cuw_add_warp_barrier(cuw_decoder *in) {
    add_collective(in, MEET, 0, 0, cuw_source(in, 0, CUW_U32));
}

static const cuw_op *active_lanes(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    run->grid->lanes->broadcast[false](result, run->lanes);
    return op + 1;
}

/* The forms without .sync use the active lanes as their mask. */
static cuw_val members_at(cuw_decoder *in, int position) {
    return cuw_take(in, " sync ") ? cuw_source(in, position, CUW_U32)
                                  : cuw_add_step(in, false, (cuw_op){.step = active_lanes});
}

static cuw_val own_lane(cuw_decoder *in) {
    return cuw_named_value(in, &(cuw_ptx_operand){{"%laneid", 7}, .kind = CUW_PTX_NAME});
}

/* Writes a destination of the form "d|p", in which the predicate p is optional. */
static void write_both(cuw_decoder *in, cuw_val value, cuw_val truth) {
    cuw_write(in, cuw_operand(in, 0), value, CUW_U32);
    if (cuw_operands_at(in, 0) > 1)
        cuw_write(in, cuw_operand(in, 0) + 1, truth, CUW_PRED);
}

static void lower_shuffle(cuw_decoder *in) {
    enum { UP = 1, DOWN, BUTTERFLY, INDEX };
    int mode = cuw_take(in, " up down bfly idx ");
    cuw_val lane = own_lane(in), b = OP(AND, cuw_source(in, 2, CUW_U32), K32(31)),
            c = cuw_source(in, 3, CUW_U32);
    cuw_val segment = OP(AND, OP(SHIFT_RIGHT, c, K32(8)), K32(31)),
            within = OP(XOR, segment, K32(31));
    cuw_val first = OP(AND, lane, segment), bound = OP(OR, first, OP(AND, c, within));
    cuw_val source = mode == INDEX       ? OP(OR, first, OP(AND, b, within))
                     : mode == BUTTERFLY ? OP(XOR, lane, b)
                                         : OP(ADD + (mode == UP), lane, b);
    cuw_val is_valid =
        mode == UP ? OP(SIGNED_AT_MOST, bound, source) : OP(SIGNED_AT_MOST, source, bound);
    cuw_require(in, mode && cuw_take(in, " b32 "));
    write_both(in,
               add_collective(in, SHUFFLE, cuw_source(in, 1, CUW_U32),
                              OP(SELECT, source, lane, is_valid), members_at(in, 4)),
               is_valid);
}

static void lower_vote(cuw_decoder *in) {
    enum { ALL = 1, ANY, UNIFORM, EACH };
    int mode = cuw_take(in, " all any uni ballot ");
    cuw_val members = members_at(in, 2), truth = cuw_source(in, 1, CUW_PRED);
    cuw_val true_votes = mode == ALL ? 0 : add_collective(in, BALLOT, truth, 0, members);
    cuw_val all = mode == ALL || mode == UNIFORM
                      ? OP(EQUAL, add_collective(in, BALLOT, OP(NOT, truth), 0, members), K32(0))
                      : 0;
    cuw_require(in, mode && cuw_take(in, " pred b32 "));
    cuw_set_result(in,
                   mode == EACH  ? true_votes
                   : mode == ALL ? all
                   : mode == ANY ? OP(UNEQUAL, true_votes, K32(0))
                                 : OP(OR, all, OP(EQUAL, true_votes, K32(0))),
                   CUW_U32);
}

static void lower_match(cuw_decoder *in) {
    bool wants_all = cuw_take(in, " any all ") == 2;
    cuw_val members = members_at(in, 2), value = cuw_source(in, 1, cuw_take_integer_type(in));
    cuw_val alike =
        add_collective(in, MATCH, cuw_is_wide(in, value) ? OP(LOW_WORD, value) : value, 0, members);
    if (cuw_is_wide(in, value))
        alike = OP(AND, alike, add_collective(in, MATCH, OP(HIGH_WORD, value), 0, members));
    cuw_val all =
        wants_all ? OP(EQUAL, alike, add_collective(in, BALLOT, K32(1), 0, members)) : K32(-1);
    write_both(in, OP(AND, alike, all), all);
}

/* With its top bit flipped, a signed number compares as an unsigned one. */
static void lower_reduction(cuw_decoder *in) {
    unsigned kind = MATCH + (unsigned)cuw_take(in, " add and or xor min max ");
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val flip = K32(kind >= LEAST && type.kind == CUW_SIGNED ? INT32_MIN : 0);
    cuw_require(in, kind > MATCH);
    cuw_set_result(
        in,
        OP(XOR,
           add_collective(in, kind, OP(XOR, cuw_source(in, 1, type), flip), 0, members_at(in, 2)),
           flip),
        type);
}

static void lower_election(cuw_decoder *in) {
    cuw_val lane = own_lane(in), leader = add_collective(in, LEAST, lane, 0, members_at(in, 1));
    write_both(in, leader, OP(EQUAL, leader, lane));
}

static void lower_active_mask(cuw_decoder *in) {
    cuw_set_result(in, members_at(in, 0), cuw_take_integer_type(in));
}

const cuw_lowering_row cuw_collective_rows[] = {{" shfl ", lower_shuffle},
                                                {" vote ", lower_vote},
                                                {" match ", lower_match},
                                                {" redux ", lower_reduction},
                                                {" elect ", lower_election},
                                                {" activemask ", lower_active_mask},
                                                {0}};
