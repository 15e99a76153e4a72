/* Plain loops, which the compiler vectorises. */
#include "ptx/execute/lanes/lanes.h"
#include "ptx/execute/lanes/scalars.h"
#include <string.h>
#include <tgmath.h>

#ifndef CUW_LANE_TABLE
#define CUW_LANE_TABLE cuw_lanes_baseline
#endif

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;
__extension__ typedef unsigned __int128 u128;
__extension__ typedef __int128 s128;

#define EACH_LANE _Pragma("omp simd") for (int i = 0; i < CUW_LANES; i++)
#define BITS (8 * (u32)sizeof(T))
#define RESULT(value) _Generic((value), float : float_result, default : double_result)(value)

#define UNLESS_NAN(first, second) (BITS == 64 && isnan(first) ? (first) : (second))
#define QUIET(value) (isnan(value) ? (value) + (value) : (value))

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone, bugprone-signed-char-misuse) */
#define FORM(name, A, R, B, C, expression)                                                 \
    static bool name##_##A(void *result, const void *as, const void *bs, const void *cs) { \
        typedef A T;                                                                       \
        EACH_LANE {                                                                        \
            T a = ((const T *)as)[i];                                                      \
            __attribute__((unused)) B b = ((const B *)bs)[i];                              \
            __attribute__((unused)) C c = ((const C *)cs)[i];                              \
            ((R *)result)[i] = (R)(expression);                                            \
        }                                                                                  \
        return false;                                                                      \
    }
/* Each test sets the top bit for a lane that needs a closer look. Adding one to an exponent of all
 * ones carries into that bit. */
#define FLOAT_IS_SPECIAL (values[i] & 0x7f800000) + 0x800000
#define DOUBLE_IS_SPECIAL (values[i] & 0x7ff0000000000000) + 0x10000000000000
#define HALF_IS_SPECIAL (values[i] << 16 & 0x7c000000) + 0x4000000
#define DIVIDES_BY_ZERO -(Bits) !((const Bits *)bs)[i]
#define SCREEN(name, A, R, test)                                                                 \
    __attribute__((flatten)) static bool screened_##name##_##A(void *result, const void *as,     \
                                                               const void *bs, const void *cs) { \
        typedef R Bits;                                                                          \
        Bits values[CUW_LANES], any = 0;                                                         \
        name##_##A(values, as, bs, cs);                                                          \
        for (int i = 0; i < CUW_LANES; i++)                                                      \
            any |= test;                                                                         \
        if (any >> (8 * sizeof any - 1))                                                         \
            return true;                                                                         \
        memcpy(result, values, sizeof values);                                                   \
        return false;                                                                            \
    }
#define INTEGERS(name, sign, ...) \
    FORM(name, sign##32, __VA_ARGS__) FORM(name, sign##64, __VA_ARGS__)
#define FLOATS(name, ...) INTEGERS(name, f, __VA_ARGS__)
#define ONLY FORM
#include "ptx/execute/lanes/lanes.def"
#undef FORM
#undef SCREEN

#define STORE(bits, Value)                                                                    \
    static bool store_##bits(void *none, const void *hosts, const void *values,               \
                             const void *unused) {                                            \
        (void)none, (void)unused;                                                             \
        _Pragma("GCC unroll 8") for (int i = 0; i < CUW_LANES; i++) *                         \
            ((uint##bits##_t *const *)hosts)[i] = (uint##bits##_t)((const Value *)values)[i]; \
        return false;                                                                         \
    }
STORE(8, u32)
STORE(16, u32)
STORE(32, u32)
STORE(64, u64)
/* NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone, bugprone-signed-char-misuse) */

#define FOUR(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
#define LANE_BITS FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
static const u32 narrow_bit[CUW_LANES] = {LANE_BITS};
static const u64 wide_bit[CUW_LANES] = {LANE_BITS};

static u32 mask_of(const u32 *predicates) {
    u32 mask = 0;
    for (int i = 0; i < CUW_LANES; i++)
        mask |= predicates[i] & narrow_bit[i];
    return mask;
}

static u32 have_bits_narrow(const void *values, u64 bits) {
    u32 lanes = 0;
    for (int i = 0; i < CUW_LANES; i++)
        lanes |= -(u32)((((const u32 *)values)[i] & (u32)bits) == (u32)bits) & narrow_bit[i];
    return lanes;
}

static u32 have_bits_wide(const void *values, u64 bits) {
    u64 lanes = 0;
    for (int i = 0; i < CUW_LANES; i++)
        lanes |= -(u64)((((const u64 *)values)[i] & bits) == bits) & wide_bit[i];
    return (u32)lanes;
}

static void blend_narrow(void *into, const void *from, u32 lanes) {
    EACH_LANE {
        u32 old = ((u32 *)into)[i], fresh = ((const u32 *)from)[i];
        ((u32 *)into)[i] = lanes & narrow_bit[i] ? fresh : old;
    }
}

static void blend_wide(void *into, const void *from, u32 lanes) {
    EACH_LANE {
        u64 old = ((u64 *)into)[i], fresh = ((const u64 *)from)[i];
        ((u64 *)into)[i] = lanes & wide_bit[i] ? fresh : old;
    }
}

static void broadcast_narrow(void *into, u64 value) {
    EACH_LANE((u32 *)into)[i] = (u32)value;
}

static void broadcast_wide(void *into, u64 value) {
    EACH_LANE((u64 *)into)[i] = value;
}

/* Its top bit is set unless the value lies from `first` to `first + last`. */
static u64 outside(u64 value, u64 first, u64 last) {
    return (value - first) | (first + last - value);
}

static bool all_within(const u64 *values, u32 lanes, u64 first, u64 last) {
    u64 wrong = 0;
    for (int i = 0; i < CUW_LANES; i++)
        wrong |= outside(values[i], first, last) & -(u64)((lanes & wide_bit[i]) != 0);
    return !(wrong >> 63);
}

static u64 find_rows(const u64 *values, u64 step) {
    u64 masks = 0;
    for (int i = 1; i < CUW_LANES; i++) {
        u64 difference = values[i] - values[i - 1];
        masks |= (wide_bit[i] & -(u64)(difference == 0)) |
                 (wide_bit[i] << CUW_LANES & -(u64)(difference == step));
    }
    return masks;
}

static inline bool map_some(u64 *restrict hosts, const u64 *restrict addresses, u32 lanes,
                            cuw_mapping to) {
    u64 wrong = 0, bits = 0;
    for (int i = 0; i < CUW_LANES; i++, to.to_host += to.lane_stride) {
        u64 is_idle = lanes == UINT32_MAX ? 0 : -(u64) !(lanes & wide_bit[i]);
        u64 address = addresses[i];
        wrong |= outside(address, to.start, to.last) & ~is_idle;
        bits |= address & ~is_idle;
        hosts[i] = ((address + to.to_host) & ~is_idle) | (to.elsewhere & is_idle);
    }
    return !(wrong >> 63) && !(bits & to.misaligned);
}

/* The commonest case gets a loop of its own. */
static bool map(u64 *hosts, const u64 *addresses, u32 lanes, const cuw_mapping *to) {
    if (lanes == UINT32_MAX && !to->lane_stride)
        return map_some(hosts, addresses, UINT32_MAX,
                        (cuw_mapping){to->start, to->last, to->misaligned, to->to_host});
    return map_some(hosts, addresses, lanes, *to);
}

/* T stands for the first input's type, which is not in scope here. */
typedef char T;
#define IS_WIDE(type, A) (sizeof(type) == 8 || (sizeof(type) == sizeof(T) && sizeof(A) == 8))
#define FORM(name, A, R, B, C, ...)                               \
    [CUW_OP_##name][sizeof(A) == 8] = {name##_##A, IS_WIDE(R, A), \
                                       IS_WIDE(A, A) | IS_WIDE(B, A) << 1 | IS_WIDE(C, A) << 2},

const cuw_lane_table CUW_LANE_TABLE = {
    .forms =
        {
#define SCREEN(...)
#include "ptx/execute/lanes/lanes.def"
#undef SCREEN
#undef FORM
        },
    .screened =
        {
#define FORM(...)
#define SCREEN(name, A, ...) [CUW_OP_##name][sizeof(A) == 8] = screened_##name##_##A,
#include "ptx/execute/lanes/lanes.def"
        },
    .stores = {store_8, store_16, store_32, store_64},
    .mask_of = mask_of,
    .have_bits = {have_bits_narrow, have_bits_wide},
    .blend = {blend_narrow, blend_wide},
    .broadcast = {broadcast_narrow, broadcast_wide},
    .all_within = all_within,
    .find_rows = find_rows,
    .map = map,
};
