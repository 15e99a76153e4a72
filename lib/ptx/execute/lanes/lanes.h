/* Work on the 32 lanes of a warp. A slot holds a value for each. */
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

/* Each lane that has a bit in the mask. */
#define CUW_EACH_LANE(lane, mask)                                              \
    for (uint32_t lane##_rest = (mask), lane;                                  \
         lane##_rest && ((lane) = (uint32_t)__builtin_ctz(lane##_rest), true); \
         lane##_rest &= lane##_rest - 1)

/* x86-64's baseline has no instruction for this, and the builtin would call a function. */
static inline unsigned cuw_count_lanes(uint32_t lanes) {
    lanes -= lanes >> 1 & 0x55555555;
    lanes = (lanes & 0x33333333) + (lanes >> 2 & 0x33333333);
    return ((lanes + (lanes >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* The number of lanes from that one on, each but the first of which has a bit in the mask. */
static inline unsigned cuw_row_length(uint32_t follows, uint32_t lane) {
    return 1 + (unsigned)__builtin_ctzll(~((uint64_t)follows >> (lane + 1)));
}

/* The bytes that some lanes access. A row is a lane and the joined ones that follow it, and has
 * every byte from its first lane's to its last lane's. */
typedef struct {
    const uint64_t *addresses;
    uint32_t lanes, joined;
    unsigned bytes; /* of each lane */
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

static inline bool cuw_divides_integers(uint32_t operation) {
    return operation >= CUW_OP_DIVIDE && operation <= CUW_OP_SIGNED_REMAINDER;
}

/* The lanes that take part in an op, and how the host addresses of their latest access lie. */
typedef struct {
    uint32_t lanes;
    /* The lanes whose address is known to be that of the lane before, and those whose address is
     * `step` bytes more. Both lanes take part. The step is the size of a lane's whole access, or 0.
     */
    uint32_t repeats, follows, step;
    bool is_uniform; /* It is set for local memory, if the lanes use one offset there. */
} cuw_lane_shape;

/* The result may be an input of its own width. Only a screened form returns true. */
typedef bool cuw_lane_function(void *result, const void *a, const void *b, const void *c,
                               const cuw_lane_shape *shape);

typedef struct {
    cuw_lane_function *function;
    bool has_wide_result;
    uint8_t wide_inputs; /* a bit for each */
} cuw_lane_form;

/* How an access's bases become generic addresses, and those the host's. */
typedef struct {
    /* A wide base gets the offset. A narrow one gets it modulo 2^32, and then gets the window. */
    uint64_t offset, window;
    uint64_t step;        /* An address must be a multiple of this power of two, */
    uint64_t start, last; /* and lie from `start` to `start + last`. */
    uint64_t to_host, lane_stride;
    uint64_t elsewhere; /* is the host address of the lanes that take no part */
} cuw_mapping;

/* `bytes` is the size of one base. */
CUW_INLINE uint64_t cuw_address_of(const void *bases, int lane, const cuw_mapping *to,
                                   size_t bytes) {
    return bytes == 8 ? ((const uint64_t *)bases)[lane] + to->offset
                      : (((const uint32_t *)bases)[lane] + (uint32_t)to->offset) + to->window;
}

/* Each lane has its own local memory, so equal addresses there are not equal on the host. */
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
    cuw_lane_form forms[CUW_OP_COUNT][2]; /* for a narrow and for a wide first input */
    /* A screened form does the same, unless a lane that takes part gives a NaN or an infinity, or
     * divides an integer by zero. It then returns true, with its inputs unchanged. Most operations
     * have no such form.
     */
    cuw_lane_function *screened[CUW_OP_COUNT][2];
    cuw_lane_function *stores[4]; /* of 1, 2, 4 and 8 bytes of b at the host address a + c */
    /* The lanes whose values have the bit of their own lane set, as a true predicate does. */
    uint32_t (*mask_of)(const uint32_t *values);
    /* The lanes whose values have all those bits set. */
    uint32_t (*have_bits[2])(const void *values, uint64_t bits);
    void (*blend[2])(void *into, const void *from, uint32_t lanes);
    void (*broadcast[2])(void *into, uint64_t value);
    /* Whether each of the lanes has a value from `first` to `first + last`. */
    bool (*all_within)(const uint64_t *values, uint32_t lanes, uint64_t first, uint64_t last);
    /* For narrow and for wide bases, this sets the addresses, the hosts and the shape. It returns
     * false if an address lies outside the mapping. */
    bool (*locate[2])(uint64_t *hosts, uint64_t *addresses, const void *bases,
                      const cuw_mapping *mapping, cuw_lane_shape *shape);
} cuw_lane_table;

extern const cuw_lane_table cuw_lanes_baseline, cuw_lanes_avx2, cuw_lanes_avx512;

#endif
