/* Atomic operations, and the mbarrier objects that are built on them. */
#include "ptx/execute/instructions/atomics.h"
#include "ptx/execute/lanes/scalars.h"
#include "ptx/execute/memory/not_finite.h"

enum { ADD = 1, AND, OR, XOR, MIN, MAX, INC, DEC, EXCH, CAS, ARRIVE, ARRIVE_AND_DROP };

typedef struct {
    cuw_update_kind kind; /* Comes first, so that a pointer to it can be cast to this struct. */
    int operation;
    cuw_scalar_type type;
    unsigned bytes;
    unsigned offset; /* An element of a vector lies this far into the access. */
    bool is_global;
} update;

static float flushed_if(float value, bool flushes) {
    return flushes ? flushed(value) : value;
}

/* A GPU does atomic sums in global memory with separate hardware, which flushes subnormal floats
 * and passes the NaNs of doubles on unchanged. */
static uint64_t double_sum(cuw_double_bits a, cuw_double_bits b, bool is_global) {
    if (is_global && isunordered(a.value, b.value))
        return isnan(b.value) ? b.bits : a.bits;
    return (cuw_double_bits){.value = a.value + (isnan(a.value) ? 0 : b.value)}.bits;
}

static uint64_t float_sum(const update *how, uint64_t a, uint64_t b) {
    bool is_bfloat = how->type.kind == CUW_BFLOAT;
    uint64_t sum = 0;
    if (how->type.bits == 64)
        return double_sum((cuw_double_bits){a}, (cuw_double_bits){b}, how->is_global);
    if (how->type.bits == 32) {
        float exact = flushed_if((cuw_float_bits){(uint32_t)a}.value, how->is_global) +
                      flushed_if((cuw_float_bits){(uint32_t)b}.value, how->is_global);
        return (cuw_float_bits){.value = float_result(flushed_if(exact, how->is_global))}.bits;
    }
    for (unsigned shift = 0; shift < 8 * how->bytes; shift += 16)
        sum |= half_bits(one_nan(half_value((uint16_t)(a >> shift), is_bfloat) +
                                 half_value((uint16_t)(b >> shift), is_bfloat)),
                         is_bfloat, CUW_TO_NEAREST)
               << shift;
    return sum;
}

/* A NaN loses to any number, and -0 is less than +0. */
static uint64_t half_extremes(const update *how, uint64_t a, uint64_t b) {
    bool is_bfloat = how->type.kind == CUW_BFLOAT;
    uint64_t extremes = 0;
    for (unsigned shift = 0; shift < 8 * how->bytes; shift += 16) {
        double x = half_value((uint16_t)(a >> shift), is_bfloat),
               y = half_value((uint16_t)(b >> shift), is_bfloat);
        bool is_less = x < y || (x == y && signbit(x));
        double chosen = isnan(y) || (!isnan(x) && is_less == (how->operation == MIN)) ? x : y;
        extremes |= half_bits(one_nan(chosen), is_bfloat, CUW_TO_NEAREST) << shift;
    }
    return extremes;
}

/* An mbarrier has its phase in the top bit. Below that are three fields of 21 bits: the arrivals
 * that each phase expects, the arrivals that are pending, and the bytes that are awaited. */
enum { FIELD_BITS = 21, FIELD = (1 << FIELD_BITS) - 1, PHASE_BIT = 63 };

static uint64_t arrive(uint64_t state, uint64_t arrivals, uint64_t bytes) {
    uint64_t expected = state >> 2 * FIELD_BITS & FIELD,
             pending = ((state >> FIELD_BITS) - arrivals) & FIELD;
    uint64_t awaited = (state + bytes) & FIELD, is_complete = !pending && !awaited;
    return (state >> PHASE_BIT ^ is_complete) << PHASE_BIT | expected << 2 * FIELD_BITS |
           (is_complete ? expected : pending) << FIELD_BITS | awaited;
}

static uint64_t updated(const update *how, uint64_t old, uint64_t b, uint64_t c) {
    uint64_t sign = how->type.kind == CUW_SIGNED ? (uint64_t)1 << (how->type.bits - 1) : 0;
    switch (how->operation) {
    case ADD:
        return how->type.kind <= CUW_SIGNED ? old + b : float_sum(how, old, b);
    case AND:
        return old & b;
    case OR:
        return old | b;
    case XOR:
        return old ^ b;
    case MIN:
    case MAX:
        if (how->type.kind > CUW_SIGNED)
            return half_extremes(how, old, b);
        return ((old ^ sign) < (b ^ sign)) == (how->operation == MIN) ? old : b;
    case INC:
        return old >= b ? 0 : old + 1;
    case DEC:
        return !old || old > b ? b : old - 1;
    case EXCH:
        return b;
    case CAS:
        return old == b ? c : old;
    case ARRIVE_AND_DROP:
        return arrive(old - (b << 2 * FIELD_BITS & ~(1UL << PHASE_BIT)), b, c);
    default:
        return arrive(old, b, c);
    }
}

/* One lane's atomic operation. */
typedef struct {
    uint32_t lane;
    uintptr_t host;
    uint64_t old, operand, fresh;
} outcome;

/* Makes the update, and sets `old` and `fresh` to the values before and after it. Global memory
 * needs real atomics, since the host may be updating the same bytes. A value of less than 32 bits
 * is updated through the word that holds it. */
static void apply(const update *how, outcome *done, uint64_t c) {
    if (!how->is_global && how->bytes == 4) {
        done->old = *(uint32_t *)done->host;
        done->fresh = *(uint32_t *)done->host = (uint32_t)updated(how, done->old, done->operand, c);
        return;
    }
    if (how->bytes == 8) {
        done->old = __atomic_load_n((uint64_t *)done->host, __ATOMIC_RELAXED);
        do
            done->fresh = updated(how, done->old, done->operand, c);
        while (!__atomic_compare_exchange_n((uint64_t *)done->host, &done->old, done->fresh, true,
                                            __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
        return;
    }
    uint32_t *word = (uint32_t *)cuw_round_down(done->host, 4), shift = done->host % 4 * 8,
             mask = UINT32_MAX >> (32 - 8 * how->bytes);
    uint32_t old = __atomic_load_n(word, __ATOMIC_RELAXED);
    do {
        done->old = old >> shift & mask;
        done->fresh = updated(how, done->old, done->operand, c) & mask;
    } while (!__atomic_compare_exchange_n(word, &old,
                                          (old & ~(mask << shift)) | (uint32_t)done->fresh << shift,
                                          true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
}

/* Returns the marks of a NaN or an infinity that the new value inherits from the old value or from
 * the operand. */
static cuw_undefined inherit_marks(const update *how, const outcome *done, cuw_undefined old,
                                   cuw_undefined given) {
    bool is_replaced =
        how->operation == EXCH || (how->operation == CAS && done->old == done->operand);
    if (how->operation == CAS && !is_replaced)
        given = (cuw_undefined){0};
    if ((how->operation == MIN || how->operation == MAX) && done->fresh == done->old)
        given = (cuw_undefined){0};
    cuw_undefined marks = cuw_is_not_finite(old) && !is_replaced ? old : given;
    return cuw_is_not_finite(marks) ? cuw_not_finite_keep(marks, done->fresh) : (cuw_undefined){0};
}

/* Propagates the shadow through the update. Returns whether the new value has undefined bits or
 * marks. */
static bool follow_undefined(cuw_running *run, const cuw_op *op, const outcome *done,
                             cuw_undefined old) {
    const update *how = op->detail;
    cuw_undefined given = cuw_undefined_input(run, op, how->operation == CAS ? 2 : 1, done->lane);
    uint64_t of_old = cuw_is_not_finite(old) ? 0 : old.bits,
             of_given = cuw_is_not_finite(given) ? 0 : given.bits;
    cuw_undefined fresh =
        of_old && how->operation != EXCH ? old : (cuw_undefined){of_given, given.origin};
    if (how->operation == AND || how->operation == OR)
        fresh.bits = (of_old & (how->operation == AND ? done->operand : ~done->operand)) | of_given;
    else if (how->operation != EXCH)
        fresh = cuw_undefined_spread(fresh);
    fresh = fresh.bits ? fresh : inherit_marks(how, done, old, given);
    if (old.bits || given.bits)
        cuw_undefined_store(run, op, done->lane, done->host, how->bytes, fresh);
    cuw_undefined_set_result(run, op, done->lane, old);
    return fresh.bits;
}

/* Returns the lowest element of a value of that type. */
static double float_of(cuw_scalar_type type, uint64_t bits) {
    return type.bits == 64   ? (cuw_double_bits){bits}.value
           : type.bits == 32 ? (cuw_float_bits){(uint32_t)bits}.value
                             : half_value((uint16_t)bits, type.kind == CUW_BFLOAT);
}

static void find_birth(cuw_running *run, const cuw_op *op, const outcome *done) {
    const update *how = op->detail;
    uint64_t exponent = how->type.bits == 64           ? CUW_DOUBLE_EXPONENT
                        : how->type.bits == 32         ? CUW_FLOAT_EXPONENT
                        : how->type.kind == CUW_BFLOAT ? CUW_BFLOAT_EXPONENT
                                                       : CUW_HALF_EXPONENT;
    for (unsigned shift = 0; shift < 8 * how->bytes; shift += how->type.bits) {
        if ((done->fresh >> shift & exponent) != exponent)
            continue;
        double a = float_of(how->type, done->old >> shift),
               b = float_of(how->type, done->operand >> shift),
               sum = float_of(how->type, done->fresh >> shift);
        cuw_birth birth = {.formula = "the atomic sum # + #", {a, b}, isnan(sum)};
        if (birth.is_nan ? !isunordered(a, b) : isinf(sum) && isfinite(a) && isfinite(b))
            cuw_undefined_store(
                run, op, done->lane, done->host, how->bytes,
                cuw_not_finite_name(run, op, done->lane, birth, exponent << shift % 64));
    }
}

static void apply_deferred(const cuw_deferred_update *deferred) {
    update how = *(const update *)deferred->kind;
    how.is_global = true;
    apply(&how, &(outcome){.host = deferred->host, .operand = deferred->operand}, 0);
}

/* A deferred sum could not name the thread that makes a NaN or an infinity, so an operand that
 * might make one is not deferred. Adding less than half a unit in the last place of the largest
 * float never does. */
static bool may_overflow(const update *how, uint64_t operand) {
    return how->type.kind > CUW_SIGNED &&
           !(fabs(float_of(how->type, operand)) < (how->type.bits == 64 ? 0x1p960 : 0x1p100));
}

/* Adds the lanes' updates to the worker's deferred list. Returns false if they must be made at
 * once. */
static bool defer(cuw_running *run, const cuw_op *op) {
    const update *how = op->detail;
    cuw_deferred *list = &run->worker->deferred;
    if (run->worker->has_turn || run->grid->worker_count == 1 || run->warp->follows_undefined ||
        run->located.global != run->lanes || !how->kind.apply || how->type.bits < 32 ||
        !cuw_deferred_reserve(list, CUW_LANES))
        return false;
    size_t count = list->count;
    CUW_EACH_LANE (lane, run->lanes) {
        uint64_t operand = cuw_input_lane(run, op, 1, lane);
        if (may_overflow(how, operand))
            return false;
        list->updates[count++] = (cuw_deferred_update){
            &how->kind, cuw_input(run, op, 0)->wide[lane] + how->offset, operand};
    }
    CUW_ASSERT(count <= list->capacity);
    list->count = count;
    return true;
}

static const cuw_op *update_lanes(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    update how = *(const update *)op->detail;
    if (run->grid->launch->kernel->only_reduces && run->located.global) {
        if (defer(run, op))
            return op + 1;
        if (!cuw_take_turn(run->worker))
            return NULL;
    }
    bool may_give_birth = how.type.kind > CUW_SIGNED && how.operation == ADD &&
                          cuw_grid_watches(run->grid, CUW_FOLLOWS_NOT_FINITE);
    CUW_EACH_LANE (lane, run->lanes) {
        uintptr_t host = cuw_input(run, op, 0)->wide[lane];
        bool is_left_out = host == (uintptr_t)&run->worker->sink,
             follows = run->warp->follows_undefined;
        outcome done = {lane, host + how.offset, .operand = cuw_input_lane(run, op, 1, lane)};
        how.is_global = done.host - (uintptr_t)run->warp->block->shared >= run->grid->shared_bytes;
        cuw_undefined old =
            follows ? cuw_undefined_load(run, lane, done.host, how.bytes) : (cuw_undefined){0};
        if (!is_left_out)
            apply(&how, &done, cuw_input_lane(run, op, 2, lane));
        if (!(follows && follow_undefined(run, op, &done, old)) && may_give_birth)
            find_birth(run, op, &done);
        if (how.operation == CAS || how.operation == EXCH)
            run->warp->block->has_handed_over |= done.fresh != done.old;
        if (op->is_wide)
            result->wide[lane] = done.old;
        else
            result->narrow[lane] = (uint32_t)done.old;
    }
    return op + 1;
}

static cuw_val add_update(cuw_decoder *in, update how, cuw_val hosts, cuw_val b, cuw_val c) {
    return cuw_add_step(in, how.bytes == 8,
                        (cuw_op){.step = update_lanes,
                                 .inputs = {hosts, b, c},
                                 .flow = CUW_FLOW_OWN,
                                 .detail = cuw_keep_copy(in, &how, sizeof how)});
}

/* Each element of a vector is updated atomically by itself. */
static void update_vector(cuw_decoder *in, update how, cuw_val hosts, int at, int count) {
    enum { MOST_ELEMENTS = 8 };
    cuw_val old[MOST_ELEMENTS];
    if (!cuw_require(in, how.type.kind > CUW_SIGNED && cuw_operands_at(in, at + 1) == count &&
                             (!at || cuw_operands_at(in, 0) == count)))
        return;
    how.bytes /= (unsigned)count;
    for (int i = 0; i < count; i++, how.offset += how.bytes)
        old[i] = add_update(in, how, hosts, cuw_read(in, cuw_operand(in, at + 1) + i, how.type), 0);
    for (int i = 0; at && i < count; i++)
        cuw_write(in, cuw_operand(in, 0) + i, old[i], how.type);
}

static void lower_atomic(cuw_decoder *in) {
    int at = cuw_ptx_is(in->statement, " atom "), count = 1 << cuw_take(in, " v2 v4 v8 ");
    update how = {{apply_deferred},
                  cuw_take(in, " add and or xor min max inc dec exch cas "),
                  cuw_take_type(in)};
    cuw_ptx_access accesses[2];
    cuw_take_all(in,
                 " noftz relaxed acquire release acq_rel" CUW_SCOPE_MODIFIERS CUW_SPACE_MODIFIERS);
    if (cuw_take(in, " L2::cache_hint "))
        cuw_operand(in, at + 2);
    bool compares_halves = (how.operation == MIN || how.operation == MAX) && how.type.bits == 16;
    if (!cuw_require(in,
                     how.operation && how.type.bits >= 16 && !in->modifier_count &&
                         (how.type.kind <= CUW_SIGNED || how.operation == ADD || compares_halves) &&
                         cuw_ptx_accesses(in->statement, accesses)))
        return;
    const cuw_ptx_operand *result = at ? cuw_operand(in, 0) : NULL;
    bool is_used = result && result->kind == CUW_PTX_REGISTER && in->is_read[result->reg];
    how.bytes = accesses->bytes;
    if (cuw_ptx_has(in->statement, " release acq_rel "))
        cuw_add_fence_trace(in);
    cuw_val hosts = cuw_locate_access(in, accesses);
    if (count > 1) {
        update_vector(in, how, hosts, at, count);
        return;
    }
    cuw_val b = cuw_source(in, at + 1, how.type),
            c = how.operation == CAS ? cuw_source(in, at + 2, how.type) : 0;
    if (how.operation == CAS && cuw_origins_widens(&in->origins, in->routine->function, accesses))
        cuw_add_swap_trace(in, hosts, OP(XOR, b, c));
    cuw_val old = add_update(in, how, hosts, b, c);
    if (is_used) {
        cuw_set_result(in, old, how.type);
        cuw_add_poll(in, cuw_register(in, result), hosts);
    }
}

static cuw_val locate_barrier(cuw_decoder *in, int position, cuw_ptx_space space,
                              cuw_ptx_effect effect) {
    cuw_memory_site *site = cuw_add_site(in, effect, 8, 8);
    site->site.strength = CUW_PTX_ATOMIC;
    site->uses = effect == CUW_PTX_READS ? CUW_USE_ANY : 0;
    return cuw_add_locate(in, site, cuw_generic_address(in, cuw_operand(in, position), space), 0);
}

cuw_val cuw_add_arrival(cuw_decoder *in, int position, cuw_ptx_space space, cuw_val arrivals,
                        cuw_val bytes) {
    bool drops = cuw_ptx_has(in->statement, " arrive_drop ");
    cuw_add_fence_trace(in);
    return add_update(in, (update){.operation = drops ? ARRIVE_AND_DROP : ARRIVE, CUW_U64, 8},
                      locate_barrier(in, position, space, CUW_PTX_UPDATES), OP(WIDEN, arrivals),
                      OP(WIDEN, bytes));
}

static void lower_wait(cuw_decoder *in, cuw_ptx_space space) {
    cuw_val hosts = locate_barrier(in, 1, space, CUW_PTX_READS),
            phase = OP(SHIFT_RIGHT, OP(LOAD_64, hosts), K32(PHASE_BIT));
    cuw_val awaited = cuw_take(in, " parity ")
                          ? OP(WIDEN, OP(AND, cuw_source(in, 2, CUW_U32), K32(1)))
                          : OP(SHIFT_RIGHT, cuw_source(in, 2, CUW_U64), K32(PHASE_BIT));
    if (cuw_operands_at(in, 3))
        cuw_operand(in, 3);
    cuw_set_result(in, OP(UNEQUAL, phase, awaited), CUW_PRED);
    cuw_add_poll(in, phase, hosts);
}

static void lower_mbarrier(cuw_decoder *in) {
    enum { INIT = 1, INVALIDATE, ARRIVES, DROPS, EXPECTS, COMPLETES, COUNTS, TESTS, TRIES };
    cuw_ptx_space space = cuw_ptx_space_of(in->statement);
    int what = cuw_take(
        in,
        " init inval arrive arrive_drop expect_tx complete_tx pending_count test_wait try_wait ");
    cuw_take_all(in,
                 " b64 noComplete relaxed acquire release" CUW_SCOPE_MODIFIERS CUW_SPACE_MODIFIERS);
    if (what == INIT) {
        cuw_val count = OP(WIDEN, cuw_source(in, 1, CUW_U32));
        add_update(in, (update){.operation = EXCH, CUW_U64, 8},
                   locate_barrier(in, 0, space, CUW_PTX_UPDATES),
                   OP(MULTIPLY, count, K64((1UL << 2 * FIELD_BITS) + (1UL << FIELD_BITS))), 0);
    } else if (what == INVALIDATE) {
        locate_barrier(in, 0, space, CUW_PTX_UPDATES);
    } else if (what == ARRIVES || what == DROPS) {
        cuw_val count = cuw_operands_at(in, 2) ? cuw_source(in, 2, CUW_U32) : K32(1);
        bool counts_bytes = cuw_take(in, " expect_tx ");
        cuw_set_result(in,
                       cuw_add_arrival(in, 1, space, counts_bytes ? K32(1) : count,
                                       counts_bytes ? count : K32(0)),
                       CUW_U64);
    } else if (what == EXPECTS || what == COMPLETES) {
        cuw_add_arrival(in, 0, space, K32(0),
                        OP(ADD + (what == COMPLETES), K32(0), cuw_source(in, 1, CUW_U32)));
    } else if (what == COUNTS) {
        cuw_val fields = OP(SHIFT_RIGHT, cuw_source(in, 1, CUW_U64), K32(FIELD_BITS));
        cuw_set_result(in, OP(AND, OP(LOW_WORD, fields), K32(FIELD)), CUW_U32);
    } else if (cuw_require(in, what)) {
        lower_wait(in, space);
    }
}

const cuw_lowering_row cuw_atomic_rows[] = {
    {" atom red ", lower_atomic}, {" mbarrier ", lower_mbarrier}, {0}};
