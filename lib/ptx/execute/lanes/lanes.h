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

/* The number of lanes from that one on, each but the first of which has a bit in the mask. */
static inline unsigned cuw_row_length(uint32_t follows, uint32_t lane) {
    return 1 + (unsigned)__builtin_ctzll(~((uint64_t)follows >> (lane + 1)));
}

typedef enum { CUW_TO_NEAREST, CUW_TOWARD_ZERO, CUW_DOWNWARD, CUW_UPWARD } cuw_rounding;

typedef enum {
#define INTEGERS(name, ...) CUW_OP_##name,
#define FLOATS INTEGERS
#define ONLY INTEGERS
#define SCREEN(...)
#include "ptx/execute/lanes/lanes.def"
#undef INTEGERS
#undef FLOATS
#undef ONLY
#undef SCREEN
    CUW_OP_COUNT
} cuw_operation;

static inline bool cuw_divides_integers(uint32_t operation) {
    return operation >= CUW_OP_DIVIDE && operation <= CUW_OP_SIGNED_REMAINDER;
}

/* The result may be an input of its own width. Only a screened form returns true. */
typedef bool cuw_lane_function(void *result, const void *a, const void *b, const void *c);

typedef struct {
    cuw_lane_function *function;
    bool has_wide_result;
    uint8_t wide_inputs; /* a bit for each */
} cuw_lane_form;

/* Where the addresses from `start` to `start + last` lie on the host. */
typedef struct {
    uint64_t start, last, misaligned;
    uint64_t to_host, lane_stride;
    uint64_t elsewhere; /* for the lanes that take no part */
} cuw_mapping;

typedef struct cuw_lane_table {
    cuw_lane_form forms[CUW_OP_COUNT][2]; /* for a narrow and for a wide first input */
    /* A screened form does the same, unless a lane gives a NaN or an infinity, or divides an
     * integer by zero. It then returns true and writes nothing. Most operations have no such form.
     */
    cuw_lane_function *screened[CUW_OP_COUNT][2];
    cuw_lane_function *stores[4]; /* of 1, 2, 4 and 8 bytes of b at the host address a */
    uint32_t (*mask_of)(const uint32_t *predicates);
    /* The lanes whose values have all those bits set. */
    uint32_t (*have_bits[2])(const void *values, uint64_t bits);
    void (*blend[2])(void *into, const void *from, uint32_t lanes);
    void (*broadcast[2])(void *into, uint64_t value);
    /* Whether each of the lanes has a value from `first` to `first + last`. */
    bool (*all_within)(const uint64_t *values, uint32_t lanes, uint64_t first, uint64_t last);
    /* The lanes whose values are those of the lanes before; and in the upper half, those plus
     * `step`. */
    uint64_t (*find_rows)(const uint64_t *values, uint64_t step);
    /* False if one of the lanes has an address outside the mapping. */
    bool (*map)(uint64_t *hosts, const uint64_t *addresses, uint32_t lanes,
                const cuw_mapping *mapping);
} cuw_lane_table;

extern const cuw_lane_table cuw_lanes_baseline, cuw_lanes_avx2;

#endif
