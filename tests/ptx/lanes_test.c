/* The lane functions of each kind of processor, against plain loops. */
#include "ptx/execute/lanes/scalars.h"
#include "ptx/execute/routines.h"
#include "ptx/flat.h"
#include "ptx/sample.h"

enum { MEMORY_BYTES = 4096, DEVICE_START = 1 << 20 };

static const cuw_lane_table *table_of_rank(int rank) {
    cuw_program *program = flat_load(PTX_HEADER ".entry k() { ret; }");
    const cuw_lane_table *table = flat_lane_table(program->lanes, rank);
    cuw_program_destroy(program);
    return table;
}

/* The lanes form rows of one stride. A few addresses are misaligned or outside the memory. */
static cuw_lane_shape invent_access(uint64_t *seed, unsigned bytes, cuw_slot *bases) {
    uint32_t lanes = test_random(seed, 2)   ? UINT32_MAX
                     : test_random(seed, 2) ? UINT32_MAX >> test_random(seed, CUW_LANES)
                                            : (uint32_t)test_random(seed, UINT32_MAX) | 4;
    uint64_t stride = test_random(seed, 3) * bytes, length = 1U << test_random(seed, 7),
             address = 0;
    for (uint32_t lane = 0; lane < CUW_LANES; lane++, address += stride) {
        if (lane % length == 0)
            address = DEVICE_START + test_random(seed, MEMORY_BYTES / bytes) * bytes;
        bases->wide[lane] = address + !test_random(seed, 500);
    }
    return (cuw_lane_shape){lanes};
}

static bool is_valid(const cuw_slot *bases, uint32_t lanes, unsigned bytes) {
    CUW_EACH_LANE (lane, lanes)
        if (bases->wide[lane] % bytes || bases->wide[lane] >= DEVICE_START + MEMORY_BYTES)
            return false;
    return true;
}

TEST_CASES(loads_and_stores_move_each_lane_that_takes_part, 0, 3) {
    static _Alignas(8) uint8_t memory[MEMORY_BYTES], expected[MEMORY_BYTES];
    static const cuw_slot zeroes;
    const cuw_lane_table *table = table_of_rank(_i);
    uint64_t seed = 1, wrong = 0, moved = 0;
    for (int round = 0; round < 20000; round++) {
        bool is_wide = round % 2;
        unsigned bytes = is_wide ? 8 : 4;
        cuw_slot bases, addresses, hosts, values, sink;
        cuw_lane_shape shape = invent_access(&seed, bytes, &bases);
        cuw_mapping mapping = {0,
                               0,
                               bytes,
                               DEVICE_START,
                               MEMORY_BYTES - bytes,
                               (uintptr_t)memory - DEVICE_START,
                               0,
                               (uintptr_t)&sink};
        bool is_inside = table->locate[true](hosts.wide, addresses.wide, &bases, &mapping, &shape);
        wrong += is_inside != is_valid(&bases, shape.lanes, bytes);
        if (!is_inside)
            continue;
        table->forms[CUW_OP_LOAD_32 + is_wide][true].function(&values, &hosts, &zeroes, &zeroes,
                                                              &shape);
        CUW_EACH_LANE (lane, shape.lanes)
            wrong += memcmp((char *)&values + (size_t)lane * bytes,
                            expected + (bases.wide[lane] - DEVICE_START), bytes) != 0;
        for (uint32_t lane = 0; lane < CUW_LANES; lane++)
            values.wide[lane] = test_random(&seed, UINT32_MAX) * 0x100000003;
        table->stores[2 + is_wide](NULL, &hosts, &values, &zeroes, &shape);
        CUW_EACH_LANE (lane, shape.lanes)
            memcpy(expected + (bases.wide[lane] - DEVICE_START),
                   (char *)&values + (size_t)lane * bytes, bytes);
        wrong += memcmp(memory, expected, sizeof memory) != 0;
        moved++;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_gt(moved, 10000);
}

TEST_CASES(a_screened_form_looks_only_at_the_lanes_that_take_part, 0, 3) {
    cuw_lane_function *divide = table_of_rank(_i)->screened[CUW_OP_FLOAT_DIVIDE][true];
    for (uint32_t lane = 0; lane < CUW_LANES; lane++) {
        cuw_slot values, result;
        for (uint32_t i = 0; i < CUW_LANES; i++)
            values.wide[i] = (cuw_double_bits){.value = i == lane ? 0 : 2}.bits;
        ck_assert(!divide(&result, &values, &values, &values, &(cuw_lane_shape){~(1U << lane)}));
        ck_assert(divide(&values, &values, &values, &values, &(cuw_lane_shape){1U << lane}));
        ck_assert_uint_eq(values.wide[lane], 0);
    }
}

TEST(a_power_of_two_is_within_one_unit_of_the_library) {
    uint64_t seed = 3, wrong = 0;
    for (int i = 0; i < 200000; i++) {
        float exponent = (float)test_random(&seed, 1 << 24) / (1 << 24) * 300 - 160;
        uint32_t own = (cuw_float_bits){.value = power_of_two(exponent)}.bits;
        wrong += own - (cuw_float_bits){.value = exp2f(exponent)}.bits + 1 > 2;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert(power_of_two(-149) == 0x1p-149F && power_of_two(5) == 32 && isnan(power_of_two(NAN)));
    ck_assert(power_of_two(-INFINITY) == 0 && isinf(power_of_two(128)));
}

TEST(a_sine_is_as_exact_as_a_float) {
    uint64_t seed = 4, wrong = 0;
    for (int i = 0; i < 200000; i++) {
        double angle = (double)test_random(&seed, 1 << 24) / (1 << 12) - 2048;
        wrong += !(fabs(sine_of_half_turns(angle * M_1_PI) - sin(angle)) < 0x1p-24);
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert(isnan(sine_of_half_turns(INFINITY)) && sine_of_half_turns(1e30) == 0);
}
