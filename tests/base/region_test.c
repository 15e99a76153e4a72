#include "base/region.h"
#include "support/test.h"

static cuw_region random_region(uint64_t *seed) {
    cuw_region region = {.start = test_random(seed, 200),
                         .width = test_random(seed, 6),
                         .rows = 1 + test_random(seed, 5),
                         .layers = 1 + test_random(seed, 3)};
    region.pitch = test_random(seed, 2) ? 8 : region.width + test_random(seed, 9);
    region.slice = region.pitch * (region.rows + test_random(seed, 3));
    return region;
}

static void paint(const cuw_region *region, char *map, char colour) {
    for (size_t z = 0; z < region->layers; z++)
        for (size_t y = 0; y < region->rows; y++)
            for (size_t x = 0; x < region->width; x++) {
                char *cell = &map[region->start + z * region->slice + y * region->pitch + x];
                *cell = (char)(*cell | colour);
            }
}

TEST(overlap_agrees_with_painting_every_byte) {
    uint64_t seed = 2;
    int overlapping = 0;
    for (int round = 0; round < 100000; round++) {
        cuw_region a = random_region(&seed), b = random_region(&seed);
        char map[600] = {0};
        paint(&a, map, 1);
        paint(&b, map, 2);
        bool shared = memchr(map, 3, sizeof map);
        overlapping += shared;
        if (cuw_regions_overlap(&a, &b) != shared)
            ck_abort_msg("round %d", round);
    }
    ck_assert_int_gt(overlapping, 5000);
}

TEST(a_span_never_wraps) {
    cuw_region region = cuw_region_2d(16, SIZE_MAX / 2 + 1, 8, 3);
    ck_assert_uint_eq(cuw_region_span(&region), SIZE_MAX);
    ck_assert_uint_eq(cuw_bytes(SIZE_MAX / 4 + 2, 4), SIZE_MAX);
}
