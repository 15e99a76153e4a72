/* Generates the table of lane functions from lanes.def, as plain loops that the compiler
 * vectorises. This file is compiled once for each instruction set, and link.c picks the best table
 * at run time. */
#include "ptx/execute/lanes/lanes.h"
#include "ptx/execute/lanes/scalars.h"
#include <string.h>
#include <tgmath.h>

#ifdef __AVX512F__
#include "ptx/execute/lanes/vectors_avx512.h"
#else
#include "ptx/execute/lanes/vectors_plain.h"
#endif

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
/* Processors have no vector division of integers, but dividing as doubles is exact for 32 bits. */
#define QUOTIENT(a, b) (BITS == 32 ? (T)((f64)(a) / (f64)(b)) : (a) / (b))
#define QUIET(value) (isnan(value) ? (value) + (value) : (value))

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone, bugprone-signed-char-misuse) */
#define PARAMETERS \
    void *result, const void *as, const void *bs, const void *cs, const cuw_lane_shape *shape
#define LOOP(function, A, R, B, C, expression)                        \
    static inline __attribute__((unused)) bool function(PARAMETERS) { \
        typedef A T;                                                  \
        (void)shape;                                                  \
        EACH_LANE {                                                   \
            T a = ((const T *)as)[i];                                 \
            __attribute__((unused)) B b = ((const B *)bs)[i];         \
            __attribute__((unused)) C c = ((const C *)cs)[i];         \
            ((R *)result)[i] = (R)(expression);                       \
        }                                                             \
        return false;                                                 \
    }
#define INTEGERS(name, sign, ...) \
    FORM(name, sign##32, __VA_ARGS__) FORM(name, sign##64, __VA_ARGS__)
#define FLOATS(name, ...) INTEGERS(name, f, __VA_ARGS__)
#define ONLY FORM

/* ---- The exact forms ---- */

#define FORM(name, A, ...) LOOP(name##_##A, A, __VA_ARGS__)
#define LOAD(name, Stored, R)                                                            \
    static bool name##_u64(PARAMETERS) {                                                 \
        const u64 *hosts = as, offset = *(const u32 *)bs;                                \
        (void)cs;                                                                        \
        if (sizeof(Stored) == sizeof(R) &&                                               \
            ((shape->step == sizeof(R) && load_rows(result, hosts, shape, sizeof(R))) || \
             load_repeats(result, hosts, offset, shape, sizeof(R))))                     \
            return false;                                                                \
        EACH_LANE((R *)result)[i] = *(const Stored *)(hosts[i] + offset);                \
        return false;                                                                    \
    }
#define SCREEN(...)
#include "ptx/execute/lanes/lanes.def"
#undef FORM
#undef LOAD
#undef SCREEN

#define STORE(bits, Value)                                                                  \
    static bool store_##bits(PARAMETERS) {                                                  \
        const u64 *hosts = as, offset = *(const u32 *)cs;                                   \
        (void)result;                                                                       \
        if (bits >= 32 && shape->step == sizeof(Value) &&                                   \
            store_rows(hosts, bs, shape, sizeof(Value)))                                    \
            return false;                                                                   \
        _Pragma("GCC unroll 8") for (int i = 0; i < CUW_LANES; i++) *                       \
            (uint##bits##_t *)(hosts[i] + offset) = (uint##bits##_t)((const Value *)bs)[i]; \
        return false;                                                                       \
    }
STORE(8, u32)
STORE(16, u32)
STORE(32, u32)
STORE(64, u64)

/* ---- The screened forms, which reject every NaN and so need not get its payload right ---- */

#undef RESULT
#undef UNLESS_NAN
#define RESULT(value) (value)
#define UNLESS_NAN(first, second) (second)
#define FLOAT_IS_SPECIAL any_not_finite(values, shape->lanes, sizeof *values)
#define DOUBLE_IS_SPECIAL FLOAT_IS_SPECIAL
#define HALF_IS_SPECIAL (find_matches(values, 0x7c00, 0x7c00, sizeof *values) & shape->lanes)
#define DIVIDES_BY_ZERO (find_matches(bs, UINT64_MAX, 0, sizeof *values) & shape->lanes)
#define FORM(name, A, ...) LOOP(inexact_##name##_##A, A, __VA_ARGS__)
#define LOAD(...)
#define SCREEN(name, A, R, refuses)                                          \
    __attribute__((flatten)) static bool screened_##name##_##A(PARAMETERS) { \
        if (result != as && result != bs && result != cs) {                  \
            const R *values = result;                                        \
            inexact_##name##_##A(result, as, bs, cs, shape);                 \
            return refuses;                                                  \
        }                                                                    \
        _Alignas(cuw_slot) R values[CUW_LANES];                              \
        inexact_##name##_##A(values, as, bs, cs, shape);                     \
        if (refuses)                                                         \
            return true;                                                     \
        EACH_LANE((R *)result)[i] = values[i];                               \
        return false;                                                        \
    }
#include "ptx/execute/lanes/lanes.def"
#undef FORM
#undef LOAD
#undef SCREEN
/* NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone, bugprone-signed-char-misuse) */

static u32 have_bits_narrow(const void *values, u64 bits) {
    return find_matches(values, bits, bits, sizeof(u32));
}

static u32 have_bits_wide(const void *values, u64 bits) {
    return find_matches(values, bits, bits, sizeof(u64));
}

static void blend_narrow(void *into, const void *from, u32 lanes) {
    blend(into, from, lanes, sizeof(u32));
}

static void blend_wide(void *into, const void *from, u32 lanes) {
    blend(into, from, lanes, sizeof(u64));
}

static void broadcast_narrow(void *into, u64 value) {
    EACH_LANE((u32 *)into)[i] = (u32)value;
}

static void broadcast_wide(void *into, u64 value) {
    EACH_LANE((u64 *)into)[i] = value;
}

static bool locate_narrow(u64 *hosts, u64 *addresses, const void *bases, const cuw_mapping *mapping,
                          cuw_lane_shape *shape) {
    shape->step = (u32)mapping->step;
    return locate(hosts, addresses, bases, mapping, shape, sizeof(u32));
}

static bool locate_wide(u64 *hosts, u64 *addresses, const void *bases, const cuw_mapping *mapping,
                        cuw_lane_shape *shape) {
    shape->step = (u32)mapping->step;
    return locate(hosts, addresses, bases, mapping, shape, sizeof(u64));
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
#define LOAD(name, Stored, R) FORM(name, u64, R, u32, u32, 0)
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
    .locate = {locate_narrow, locate_wide},
};
