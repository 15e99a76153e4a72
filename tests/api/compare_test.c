/* Typed comparison against a plain loop that shares no code with it. */
#include "device/device.h"
#include "support/test.h"
#include <math.h>

static const size_t element_bytes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16};
static uint64_t seed;

static long double part_at(cuw_type type, const unsigned char *at, size_t part) {
#define READ(T)                                                 \
    ({                                                          \
        T value;                                                \
        memcpy(&value, at + part * sizeof value, sizeof value); \
        (long double)value;                                     \
    })
    switch (type) {
    case CUW_UINT8:
        return READ(uint8_t);
    case CUW_INT8:
        return READ(int8_t);
    case CUW_UINT16:
        return READ(uint16_t);
    case CUW_INT16:
        return READ(int16_t);
    case CUW_UINT32:
        return READ(uint32_t);
    case CUW_INT32:
        return READ(int32_t);
    case CUW_UINT64:
        return READ(uint64_t);
    case CUW_INT64:
        return READ(int64_t);
    case CUW_FLOAT:
    case CUW_COMPLEX_FLOAT:
        return READ(float);
    default:
        return READ(double);
    }
}

/* Counts steps of nextafter, up to a number beyond every tolerance used here. */
static uint64_t steps_between(cuw_type type, long double a, long double b) {
    uint64_t steps = 0;
    for (; a != b && steps < 8; steps++)
        a = type < CUW_FLOAT                                 ? a + (a < b ? 1 : -1)
            : type == CUW_FLOAT || type == CUW_COMPLEX_FLOAT ? nextafterf((float)a, (float)b)
                                                             : nextafter((double)a, (double)b);
    return steps;
}

static void compare_plainly(const cuw_compare_options *options, const unsigned char *a,
                            const unsigned char *b, uint64_t index, cuw_compare_result *result,
                            double *worst) {
    cuw_type type = options->type;
    double error = 0, size = 0;
    uint64_t steps = 0;
    bool hopeless = false;
    for (size_t part = 0; part < (type >= CUW_COMPLEX_FLOAT ? 2 : 1); part++) {
        long double x = part_at(type, a, part), y = part_at(type, b, part);
        if (isfinite(x) && isfinite(y)) {
            error =
                fmax(error, type < CUW_FLOAT ? (double)fabsl(x - y) : fabs((double)x - (double)y));
            size = fmax(size, (double)fmaxl(fabsl(x), fabsl(y)));
            steps = cuw_max(steps, steps_between(type, x, y));
            hopeless |= options->flags & CUW_SIGNED_ZERO && x == y && signbit(x) != signbit(y);
        } else if (x != y && !(isnan(x) && isnan(y) && options->flags & CUW_NAN_MATCHES)) {
            error = INFINITY;
            hopeless = true;
        }
    }
    result->max_absolute = fmax(result->max_absolute, error);
    result->max_relative = fmax(result->max_relative, error ? error / size : 0);
    if (!hopeless &&
        (steps <= options->ulps || error <= options->absolute || error <= options->relative * size))
        return;
    if (!result->mismatches++)
        result->first.index = index;
    if (error > *worst) {
        *worst = error;
        result->worst.index = index;
    }
}

/* Ordinary numbers, nearly equal ones, and now and then something special. */
static void make_part(cuw_type type, size_t bytes, unsigned char *a, unsigned char *b,
                      uint64_t rarity) {
    static const double special[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 5e-324, 1e-45, 1};
    unsigned char *sides[] = {a, b};
    uint64_t bits = test_random(&seed, 1UL << 32) << 32 | test_random(&seed, 1UL << 32);
    bool is_special = !test_random(&seed, 4 * rarity), differs = !test_random(&seed, rarity);
    for (int i = 0; i < 2; i++) {
        double wide = is_special ? special[test_random(&seed, 8)] : (double)(int64_t)bits * 1e-17;
        float narrow = (float)wide;
        memcpy(sides[i],
               type < CUW_FLOAT ? (void *)&bits
               : bytes == 4     ? (void *)&narrow
                                : &wide,
               bytes);
    }
    if (differs)
        b[test_random(&seed, 2) ? 0 : test_random(&seed, bytes)] ^= 1 << test_random(&seed, 8);
}

typedef struct {
    unsigned char *host, *block, *at;
    size_t bytes;
} array;

static void place(array *side, cuw_space space) {
    size_t shift = test_random(&seed, 2) ? 0 : test_random(&seed, 17);
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    options.space = space;
    side->at = side->host;
    if (space == CUW_SPACE_PAGEABLE)
        return;
    ASSERT_OK(cuw_alloc(&side->block, side->bytes + shift, &options));
    side->at = side->block + shift;
    ASSERT_OK(cuw_memcpy(side->at, side->host, side->bytes, CUW_INFER));
}

static void one_round(cuw_type type, size_t count, size_t rows, int spaces) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(type);
    options.flags =
        test_random(&seed, 2) * CUW_NAN_MATCHES | test_random(&seed, 2) * CUW_SIGNED_ZERO;
    options.absolute = test_random(&seed, 3) ? 0 : 2;
    options.relative = test_random(&seed, 3) ? 0 : 1e-6;
    options.ulps = test_random(&seed, 3) ? 0 : 4;
    options.rows = rows;
    size_t bytes = element_bytes[type], part = bytes / (type >= CUW_COMPLEX_FLOAT ? 2 : 1);
    array sides[2] = {0};
    for (int i = 0; i < 2; i++) {
        options.pitch[i] = count * bytes + test_random(&seed, 2) * test_random(&seed, 40);
        sides[i].bytes = (rows - 1) * options.pitch[i] + count * bytes;
        sides[i].host = memset(malloc(sides[i].bytes), 0xf0 + i, sides[i].bytes);
    }
    cuw_compare_result got = CUW_COMPARE_RESULT_INIT, wanted = got;
    uint64_t rarity = 1 + test_random(&seed, count * rows);
    double worst = -1;
    for (size_t index = 0; index < count * rows; index++) {
        unsigned char *a = sides[0].host + index / count * options.pitch[0] + index % count * bytes;
        unsigned char *b = sides[1].host + index / count * options.pitch[1] + index % count * bytes;
        for (size_t at = 0; at < bytes; at += part)
            make_part(type, part, a + at, b + at, rarity);
        compare_plainly(&options, a, b, index, &wanted, &worst);
    }
    place(&sides[0], spaces % 3);
    place(&sides[1], spaces / 3);
    ASSERT_OK(cuw_compare_values(sides[0].at, sides[1].at, count, &options, &got));
    ck_assert_msg(got.mismatches == wanted.mismatches && got.first.index == wanted.first.index &&
                      got.worst.index == wanted.worst.index &&
                      got.max_absolute == wanted.max_absolute &&
                      got.max_relative == wanted.max_relative,
                  "%zu x %zu in spaces %d: %lu mismatches from %lu, not %lu from %lu", count, rows,
                  spaces, got.mismatches, got.first.index, wanted.mismatches, wanted.first.index);
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(cuw_free_at(sides[i].block, CUW_RELEASE_ANY, NULL, NULL));
        free(sides[i].host);
    }
}

TEST_CASES(comparison_agrees_with_a_plain_loop, 0, CUW_COUNT(element_bytes)) {
    seed = (uint64_t)_i;
    for (int round = 0; round < 90; round++)
        one_round(_i, 1 + test_random(&seed, round % 2 ? 40 : 5000),
                  test_random(&seed, 2) ? 1 : 1 + test_random(&seed, 4), round % 9);
}

TEST_CASES(large_arrays_are_compared_in_pieces, 0, 4) {
    seed = 100 + (uint64_t)_i;
    one_round(CUW_COMPLEX_DOUBLE, _i % 2 ? 140001 : 1001, _i % 2 ? 3 : 555,
              _i < 2    ? 2
              : _i == 2 ? 0
                        : 8);
}

TEST_NEEDING(indices_go_past_4_gib, GPU) {
    const size_t bytes = 4 * CUW_GIB + 1001;
    char *a, *b, *pageable = calloc(bytes, 1);
    ck_assert(!cuw_calloc(&a, bytes, 1) && !cuw_calloc(&b, bytes, 1) &&
              !cuw_memset(b + bytes - 2, 7, 2));
    char *others[] = {a, pageable};
    for (int i = 0; i < 2; i++) {
        cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_UINT8);
        cuw_compare_result result = CUW_COMPARE_RESULT_INIT;
        ASSERT_OK(cuw_compare_values(others[i] + 1, b + 1, bytes - 1, &options, &result));
        ck_assert(result.mismatches == 2 && result.first.index == bytes - 3 &&
                  result.worst.b.natural == 7);
    }
    ck_assert(!cuw_free(a) && !cuw_free(b));
    free(pageable);
}

TEST(a_report_shows_the_first_few_by_their_place) {
    static float host[4 * 5 * 600];
    float *field;
    size_t index;
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_FLOAT);
    cuw_compare_result result = CUW_COMPARE_RESULT_INIT;
    options.flags = CUW_EXPECT;
    options.shape[0] = 4, options.shape[1] = 5;
    ASSERT_OK(cuw_new(&field, CUW_COUNT(host), CUW_ZERO));
    ASSERT_OK(cuw_find_nonfinite(field, CUW_COUNT(host), &options, &index));
    ck_assert_uint_eq(index, CUW_COUNT(host));
    host[47] = 0x1p-149F, host[11999] = -2;
    ASSERT_FAILS(cuw_compare_values(host, field, CUW_COUNT(host), &options, &result), "mismatch",
                 "2 of 12000 elements differ, first at (3, 1, 2): 1.40129846e-45 against 0; (3, 4, "
                 "599): -2 against 0");
    ck_assert(result.worst.a.real[0] == -2 && result.max_ulps == 0x40000000);
    host[9001] = INFINITY, host[9002] = NAN;
    ASSERT_OK(cuw_copy(field, host, CUW_COUNT(host), CUW_HOST_TO_DEVICE));
    ASSERT_FAILS(cuw_find_nonfinite(field, CUW_COUNT(host), &options, &index), "mismatch",
                 "(1, 0, 450): inf;");
    ck_assert_uint_eq(index, 9001);
    options.relative = -1;
    ASSERT_FAILS(cuw_compare_values(host, field, 1, &options, NULL), "bad-argument", "negative");
    ASSERT_OK(cuw_free(field));
}

TEST_NEEDING(two_devices_are_compared_through_a_stage, OPT_IN_ON_GPU) {
    char *here, *there;
    size_t first;
    ck_assert(!cuw_calloc(&here, 1, 50000) && !cuw_set_device(1) && !cuw_calloc(&there, 1, 50000));
    ck_assert(!cuw_memset(there + 49999, 1, 1) && !cuw_device_synchronize() && !cuw_set_device(0));
    ck_assert(!cuw_compare(here, there, 50000, &first) && first == 49999);
    ck_assert(!cuw_free(here) && !cuw_free(there));
}

/* In the second case the pinned memory is plain CUDA's, and so foreign. */
TEST_CASES(a_large_pinned_array_is_compared_in_every_piece, 0, 2) {
    static const cuw_memory plain_pinned = {CUW_SPACE_PINNED};
    const size_t count = 10 * CUW_MIB + 3, wrong[] = {2 * CUW_MIB, 7 * CUW_MIB - 1, count - 1};
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_INT32);
    cuw_compare_result result = CUW_COMPARE_RESULT_INIT;
    int *pinned, *device;
    ck_assert(!cuw_new(&device, count));
    ck_assert(_i ? !cuw_device->acquire(&plain_pinned, count * sizeof *pinned, (void **)&pinned)
                 : !cuw_new_host(&pinned, count));
    for (size_t i = 0; i < count; i++)
        pinned[i] = (int)i;
    ASSERT_OK(cuw_copy(device, pinned, count, CUW_HOST_TO_DEVICE));
    for (size_t i = 0; i < CUW_COUNT(wrong); i++)
        pinned[wrong[i]] += (int)i + 1;
    ASSERT_OK(cuw_compare_values(device, pinned, count, &options, &result));
    ck_assert(result.mismatches == 3 && result.first.index == wrong[0] &&
              result.worst.index == wrong[2]);
    ck_assert((_i || !cuw_free_host(pinned)) && !cuw_free(device));
}
