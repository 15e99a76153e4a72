/* Vector operations on the 32 lanes of a warp. A slot holds one value for each lane, which is
 * either narrow (32 bits) or wide (64 bits). */
#ifndef CUW_PTX_EXECUTE_LANES_LANES_H
#define CUW_PTX_EXECUTE_LANES_LANES_H

#include "base/base.h"

enum { CUW_LANES = 32 };

typedef union {
    _Alignas(64) uint32_t narrow[CUW_LANES];
    uint64_t wide[CUW_LANES];
} cuw_slot;

static inline uint64_t cuw_slot_lane(const cuw_slot *slot, bool is_wide, uint32_t lane) {
    return is_wide ? slot->wide[lane] : slot->narrow[lane];
}

/* Loops over the lanes whose bits are set in the mask. */
#define CUW_EACH_LANE(lane, mask)                                              \
    for (uint32_t lane##_rest = (mask), lane;                                  \
         lane##_rest && ((lane) = (uint32_t)__builtin_ctz(lane##_rest), true); \
         lane##_rest &= lane##_rest - 1)

/* Counts the set bits. Baseline x86-64 has no popcnt instruction, so the builtin would call a
 * function. */
static inline unsigned cuw_count_lanes(uint32_t lanes) {
    lanes -= lanes >> 1 & 0x55555555;
    lanes = (lanes & 0x33333333) + (lanes >> 2 & 0x33333333);
    return ((lanes + (lanes >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Returns the mask of `count` consecutive lanes, from `first` on. */
CUW_INLINE uint32_t cuw_consecutive_lanes(unsigned first, unsigned count) {
    return (uint32_t) ~(UINT64_MAX << count) << first;
}

/* Returns the length of the row that starts at `lane`: that lane, and the consecutive lanes after
 * it whose bits are set in `follows`. */
static inline unsigned cuw_row_length(uint32_t follows, uint32_t lane) {
    return 1 + (unsigned)__builtin_ctzll(~((uint64_t)follows >> (lane + 1)));
}

/* The bytes that some lanes access, as rows. A row is a lane together with the consecutive lanes
 * after it that are in `joined`. It covers one contiguous range, from its first lane's bytes to its
 * last lane's. */
typedef struct {
    const uint64_t *addresses;
    uint32_t lanes, joined;
    unsigned bytes; /* The size of each lane's access. */
} cuw_rows;

typedef struct {
    uint64_t from, to;
} cuw_row;

/* Removes the first row, and returns its bytes. Some lanes must be left. */
CUW_INLINE cuw_row cuw_rows_take(cuw_rows *rows) {
    uint32_t first = (uint32_t)__builtin_ctz(rows->lanes),
             end = first + cuw_row_length(rows->joined, first);
    rows->lanes &= (uint32_t)(UINT64_MAX << end);
    return (cuw_row){rows->addresses[first], rows->addresses[end - 1] + rows->bytes};
}

typedef enum { CUW_TO_NEAREST, CUW_TOWARD_ZERO, CUW_DOWNWARD, CUW_UPWARD } cuw_rounding;

typedef enum {
#define INTEGERS(name, ...) CUW_OP_##name,
#define FLOATS INTEGERS
#define ONLY INTEGERS
#define LOAD INTEGERS
#define SCREEN(...)
#include "ptx/execute/lanes/lanes.def"
#undef INTEGERS
#undef FLOATS
#undef ONLY
#undef LOAD
#undef SCREEN
    CUW_OP_COUNT
} cuw_operation;

_Static_assert(CUW_OP_LOAD_64 + 1 == CUW_OP_COUNT, "the LOAD rows of lanes.def must come last");

static inline bool cuw_divides_integers(uint32_t operation) {
    return operation >= CUW_OP_DIVIDE && operation <= CUW_OP_SIGNED_REMAINDER;
}

static inline bool cuw_shifts(uint32_t operation) {
    return operation >= CUW_OP_SHIFT_LEFT && operation <= CUW_OP_SIGNED_SHIFT_RIGHT;
}

/* The active lanes of an op, and the pattern of the host addresses in their latest access. */
typedef struct {
    uint32_t lanes;
    /* `repeats` has the lanes whose address is known to equal the previous lane's, and `follows`
     * those whose address is `step` bytes higher. In both cases the previous lane is active too.
     * `step` is the size of a lane's whole access, or 0. */
    uint32_t repeats, follows, step;
    bool is_uniform; /* The access is to local memory, and the lanes use the same offset there. */
} cuw_lane_shape;

/* Computes an operation in all lanes. The result may share its slot with an input of the same
 * width. Only a screened form (see cuw_lane_table) ever returns true. */
typedef bool cuw_lane_function(void *result, const void *a, const void *b, const void *c,
                               const cuw_lane_shape *shape);

typedef struct {
    cuw_lane_function *function;
    bool has_wide_result;
    uint8_t wide_inputs; /* A bit for each input that has 64 bits. */
} cuw_lane_form;

/* How the base values of an access become generic addresses, and those become host addresses. */
typedef struct {
    /* `offset` is added to the base. With a narrow base the sum wraps at 32 bits, and `window` is
     * then added too. */
    uint64_t offset, window;
    uint64_t step;        /* An address must be a multiple of this power of two. */
    uint64_t start, last; /* An address must lie from `start` to `start + last`. */
    uint64_t to_host, lane_stride;
    uint64_t elsewhere; /* The host address that inactive lanes get. */
} cuw_mapping;

/* `bytes` is the size of one base. */
CUW_INLINE uint64_t cuw_address_of(const void *bases, int lane, const cuw_mapping *to,
                                   size_t bytes) {
    return bytes == 8 ? ((const uint64_t *)bases)[lane] + to->offset
                      : (((const uint32_t *)bases)[lane] + (uint32_t)to->offset) + to->window;
}

/* Sets the shape from the lanes' generic addresses. Each lane has its own local memory, so equal
 * addresses there are not equal on the host. */
CUW_INLINE void cuw_shape_set(cuw_lane_shape *shape, const cuw_mapping *mapping, uint32_t repeats,
                              uint32_t follows) {
    uint32_t neighbours = shape->lanes & shape->lanes << 1;
    if (mapping->lane_stride) {
        uint32_t starts = shape->lanes & ~(repeats & neighbours);
        shape->is_uniform = !(starts & (starts - 1));
        neighbours = 0;
    }
    shape->repeats = repeats & neighbours;
    shape->follows = follows & neighbours;
}

typedef struct cuw_lane_table {
    /* Is indexed by operation, and by whether the first input is wide. */
    cuw_lane_form forms[CUW_OP_COUNT][2];
    /* A screened form computes the same as the plain form, unless an active lane gives a NaN or an
     * infinity, or divides an integer by zero. It then returns true, with its inputs unchanged.
     * Most operations have no screened form. */
    cuw_lane_function *screened[CUW_OP_COUNT][2];
    /* These store 1, 2, 4 or 8 bytes of b at the host address a + c. */
    cuw_lane_function *stores[4];
    /* Returns the lanes i whose value has bit i set. That turns a predicate into a mask, and also
     * finds the lanes that are in their own member masks. */
    uint32_t (*mask_of)(const uint32_t *values);
    /* Returns the lanes whose values have all of those bits set. */
    uint32_t (*have_bits[2])(const void *values, uint64_t bits);
    void (*blend[2])(void *into, const void *from, uint32_t lanes);
    void (*broadcast[2])(void *into, uint64_t value);
    /* Tells whether each of the lanes has a value from `first` to `first + last`. */
    bool (*all_within)(const uint64_t *values, uint32_t lanes, uint64_t first, uint64_t last);
    /* For narrow and for wide bases, this sets the addresses, the hosts and the shape. It returns
     * false if an address lies outside the mapping. */
    bool (*locate[2])(uint64_t *hosts, uint64_t *addresses, const void *bases,
                      const cuw_mapping *mapping, cuw_lane_shape *shape);
} cuw_lane_table;

extern const cuw_lane_table cuw_lanes_baseline, cuw_lanes_avx2, cuw_lanes_avx512;

#endif
